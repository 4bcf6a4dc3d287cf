package shell

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
)

// notice is a remark above the footer. It goes at the next key.
type notice struct {
	text  []draw.Line
	until time.Time // zero: it waits for a key
}

const noticeTime = 12 * time.Second

// Say reports a success for a while.
func (ui *Shell) Say(format string, args ...any) {
	ui.notice = notice{
		[]draw.Line{draw.Cat(draw.Good.Of("✓ "), draw.Hang, draw.Plain.Sprintf(format, args...))},
		ui.Now().Add(noticeTime),
	}
}

// Refuse says why nothing was done, until the next key.
func (ui *Shell) Refuse(why string) { ui.notice = notice{text: []draw.Line{draw.Caution(why)}} }

// RefuseForNow is refuse for a reason that may pass.
func (ui *Shell) RefuseForNow(why string) {
	ui.notice = notice{[]draw.Line{draw.Caution(why)}, ui.Now().Add(noticeTime)}
}

// Fail shows an error until the next key.
func (ui *Shell) Fail(err error) { ui.notice = notice{text: draw.ErrorLines(err)} }

// DismissNotice takes the notice away.
func (ui *Shell) DismissNotice() { ui.notice = notice{} }

// ExpireNotice takes away a notice whose time is up.
func (ui *Shell) ExpireNotice() {
	if !ui.notice.until.IsZero() && ui.Now().After(ui.notice.until) {
		ui.DismissNotice()
	}
}

// CurrentRemarks are the lines above the footer.
func (ui *Shell) CurrentRemarks() []draw.Line {
	if ui.Prompt != nil {
		return ui.Prompt.Remarks()
	}
	if s, ok := ui.Top().(remarker); ok {
		return slices.Concat(ui.notice.text, s.Remarks())
	}
	return ui.notice.text
}

// ExitSummary collects what runs did. It is written by their goroutines, since a
// dropped connection ends the update loop before the run has settled.
type ExitSummary struct {
	mu   sync.Mutex
	text strings.Builder
}

func (f *ExitSummary) Add(lines ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, l := range lines {
		f.text.WriteString(safe.Block(l) + "\n")
	}
}

func (f *ExitSummary) String() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.text.String()
}
