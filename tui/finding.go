package tui

import (
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/view"
)

func findingID(f *doctor.Finding) string { return f.Check + "\x00" + f.Vhost + "\x00" + f.Subject }

func (a *shell) subjectName(f *doctor.Finding) line {
	if a.live.everyVhost() && f.Vhost != "" {
		return cat(dim.of(f.Vhost+" "), strong.of(f.Subject))
	}
	return strong.of(f.Subject)
}

// summaryFor keeps the subject's figures from being read as those of another that shares its cause.
func summaryFor(f *doctor.Finding, name string) string {
	if name == f.Subject {
		return f.Summary
	}
	return f.Check + ", as on " + f.Subject
}

func fixOf(f *doctor.Finding) clipping {
	if f.Fix == "" {
		return clipping{}
	}
	return clipOf("the fix", "fix.sh", f.Fix)
}

func describeFinding(f *doctor.Finding) (d document) {
	d.add(cat(severityMark(f.Severity), gap(1), hang, strong.of(f.Subject), plain.of(": "+f.Summary)))
	d.add(cat(gap(2), dotted(severityTones[f.Severity].of(f.Severity.String()), dim.of(string(f.Kind)), dim.of(f.Check))))
	if len(f.Also) > 0 {
		d.item(dim.of("also"), plain.of(human.Some(f.Also, mostListed)))
	}
	d.paragraph("Evidence", plain, f.Evidence)
	d.paragraph("What to do", plain, f.Advice)
	d.paragraph("Fix", literal, f.Fix)
	return d
}

func describeSkips(diagnosis *view.Diagnosis) (d document) {
	d.section("Not checked")
	for _, group := range diagnosis.SkipGroups() {
		d.item(dim.of(unknown), cat(strong.of(strings.Join(group.Checks, ", ")), plain.of(": "+group.Reason)))
	}
	return d
}

// findingPage follows one finding, and says so when it is gone.
type findingPage struct {
	pager
	a       *shell
	finding doctor.Finding
	gone    bool
}

func (s *findingPage) refresh() {
	findings := s.a.live.survey.Findings
	at := slices.IndexFunc(findings, func(f doctor.Finding) bool { return findingID(&f) == findingID(&s.finding) })
	s.gone = at < 0
	if !s.gone {
		s.finding = findings[at]
	}
	s.show(describeFinding(&s.finding))
}

func (s *findingPage) title() (string, line) {
	if s.gone {
		return s.finding.Check, good.of("✓ no longer found")
	}
	return s.finding.Check, s.a.surveyAge()
}

func (s *findingPage) subject() (place, bool) { return placeOf(&s.finding) }
func (s *findingPage) clipping() clipping     { return fixOf(&s.finding) }
func (s *findingPage) opens() string          { return s.a.opensSubject(s) }
func (s *findingPage) open()                  { s.a.openSubject(s) }
