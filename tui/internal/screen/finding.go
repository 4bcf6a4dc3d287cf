package screen

import (
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

func findingID(f *doctor.Finding) string { return f.Check + "\x00" + f.Vhost + "\x00" + f.Subject }

func subjectName(ui *shell.Shell, f *doctor.Finding) draw.Line {
	if ui.Live.EveryVhost() && f.Vhost != "" {
		return draw.Cat(draw.Dim.Of(f.Vhost+" "), draw.Strong.Of(f.Subject))
	}
	return draw.Strong.Of(f.Subject)
}

// summaryFor words a finding for one of the names that it covers. Its summary has its subject's
// figures, so for the others it only points to the subject.
func summaryFor(f *doctor.Finding, name string) string {
	if name == f.Subject {
		return f.Summary
	}
	return f.Check + ", as on " + f.Subject
}

func fixOf(f *doctor.Finding) shell.Clipping {
	if f.Fix == "" {
		return shell.Clipping{}
	}
	return shell.ClipOf("the fix", "fix.sh", f.Fix)
}

func describeFinding(f *doctor.Finding) (d draw.Document) {
	d.Add(draw.Cat(draw.SeverityMark(f.Severity), draw.Gap(1), draw.Hang, draw.Strong.Of(f.Subject),
		draw.Plain.Of(": "+f.Summary)))
	d.Add(draw.Cat(draw.Gap(2), draw.Dotted(draw.SeverityTones[f.Severity].Of(f.Severity.String()),
		draw.Dim.Of(string(f.Kind)), draw.Dim.Of(f.Check))))
	if len(f.Also) > 0 {
		d.Item(draw.Dim.Of("also"), draw.Plain.Of(human.Some(f.Also, mostListed)))
	}
	d.Paragraph("Evidence", draw.Plain, f.Evidence)
	d.Paragraph("What to do", draw.Plain, f.Advice)
	if f.Apply.Known {
		d.Section("Fix", draw.KeyHint("F", "shows its plan"))
		d.Add(draw.Cat(draw.Gap(2), draw.Hang, draw.Literal.Of(f.Apply.Value)))
		d.Paragraph("Or, on a node", draw.Dim, f.Fix)
	} else {
		d.Paragraph("Fix", draw.Literal, f.Fix)
	}
	return d
}

func describeSkips(diagnosis *view.Diagnosis) (d draw.Document) {
	d.Section("Not checked")
	for _, group := range diagnosis.SkipGroups() {
		d.Item(draw.Dim.Of(draw.Unknown),
			draw.Cat(draw.Strong.Of(strings.Join(group.Checks, ", ")), draw.Plain.Of(": "+group.Reason)))
	}
	return d
}

// Finder is a screen on which a finding may be in hand.
type Finder interface {
	// Finding is nil if none is.
	Finding() *doctor.Finding
}

// findingPage follows one finding, and says so when it is gone.
type findingPage struct {
	widget.Pager
	ui      *shell.Shell
	finding doctor.Finding
	gone    bool
}

func (s *findingPage) Refresh() {
	findings := s.ui.Live.Survey.Findings
	at := slices.IndexFunc(findings, func(f doctor.Finding) bool { return findingID(&f) == findingID(&s.finding) })
	s.gone = at < 0
	if !s.gone {
		s.finding = findings[at]
	}
	s.Show(describeFinding(&s.finding))
}

func (s *findingPage) Title() (string, draw.Line) {
	if s.gone {
		return s.finding.Check, draw.Good.Of("✓ no longer found")
	}
	return s.finding.Check, s.ui.SurveyAge()
}

func (s *findingPage) Finding() *doctor.Finding {
	if s.gone {
		return nil
	}
	return &s.finding
}

func (s *findingPage) Subject() (live.Place, bool) { return live.PlaceOf(&s.finding) }
func (s *findingPage) Clipping() shell.Clipping    { return fixOf(&s.finding) }
func (s *findingPage) Opens() string               { return opensSubject(s.ui, s) }
func (s *findingPage) Open()                       { openSubject(s.ui, s) }
