package tui

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bolthole-dev/bolthole/internal/safe"
)

// notice is a remark above the footer. It goes at the next key.
type notice struct {
	text  []line
	until time.Time // zero: it waits for a key
}

const noticeTime = 12 * time.Second

// say reports a success for a while.
func (a *shell) say(format string, args ...any) {
	a.notice = notice{[]line{cat(good.of("✓ "), hang, plain.f(format, args...))}, a.now().Add(noticeTime)}
}

// refuse says why nothing was done, until the next key.
func (a *shell) refuse(why string) { a.notice = notice{text: []line{caution(why)}} }

// refuseForNow is refuse for a reason that may pass.
func (a *shell) refuseForNow(why string) {
	a.notice = notice{[]line{caution(why)}, a.now().Add(noticeTime)}
}

// fail shows an error until the next key.
func (a *shell) fail(err error) { a.notice = notice{text: errorLines(err)} }

// dismissNotice is for a key press.
func (a *shell) dismissNotice() { a.notice = notice{} }

// expireNotice is for the passing of time.
func (a *shell) expireNotice() {
	if !a.notice.until.IsZero() && a.now().After(a.notice.until) {
		a.dismissNotice()
	}
}

// currentRemarks are the lines above the footer.
func (a *shell) currentRemarks() []line {
	if a.prompt != nil {
		return a.prompt.remarks()
	}
	if s, ok := a.top().(remarker); ok {
		return slices.Concat(a.notice.text, s.remarks())
	}
	return a.notice.text
}

// exitSummary collects what runs did. It is written by their goroutines, since a
// dropped connection ends the update loop before the run has settled.
type exitSummary struct {
	mu   sync.Mutex
	text strings.Builder
}

func (f *exitSummary) add(lines ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, l := range lines {
		f.text.WriteString(safe.Block(l) + "\n")
	}
}

func (f *exitSummary) String() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.text.String()
}
