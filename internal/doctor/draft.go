package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/repair"
)

// mostFixed is the most subjects of one finding that its fix covers.
const mostFixed = 5

// draft is a finding as a check writes it.
type draft struct {
	Finding
	cause named // drafts of one check that share it become one finding
	size  int64 // of the trouble, in messages; the largest comes first

	counted bool // a size of 0 is a count, and not the lack of one
}

func (d *draft) summary(format string, args ...any) *draft {
	d.Summary = fmt.Sprintf(format, args...)
	return d
}

// evidence adds a sentence.
func (d *draft) evidence(format string, args ...any) *draft {
	d.Evidence = strings.TrimSpace(d.Evidence + " " + fmt.Sprintf(format, args...))
	return d
}

// advice adds a sentence.
func (d *draft) advice(format string, args ...any) *draft {
	d.Advice = strings.TrimSpace(d.Advice + " " + fmt.Sprintf(format, args...))
	return d
}

// fix sets the commands to paste, and says what they do.
func (d *draft) fix(does string, commands ...string) *draft {
	d.Fix = strings.Join(commands, "\n")
	return d.advice("The fix %s.", does)
}

// repair sets a fix that bolthole can apply, and says what it does.
func (d *draft) repair(does string, steps ...repair.Step) *draft {
	d.Steps, d.Fixes = steps, []string{d.Subject}
	return d.fix(does, d.Steps.Command())
}

// causedBy names a cause that lies in the draft's vhost, such as a policy or an exchange.
func (d *draft) causedBy(cause string) *draft {
	d.cause = named{d.Vhost, cause}
	return d
}

// causedInCluster names a cause that subjects in any vhost can share, such as a node or a default.
func (d *draft) causedInCluster(cause string) *draft {
	d.cause = named{"", cause}
	return d
}

// mergeByCause returns one finding for each cause, about its worst subject.
func mergeByCause(drafts []*draft) []Finding {
	slices.SortStableFunc(drafts, func(a, b *draft) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(b.size, a.size))
	})
	groups := groupBy(drafts, func(d *draft) named { return d.cause })
	var findings []Finding
	for _, d := range drafts {
		if group := groups[d.cause]; d.cause.name == "" {
			findings = append(findings, d.Finding)
		} else if group[0] == d {
			findings = append(findings, merge(group))
		}
	}
	return findings
}

func merge(group []*draft) Finding {
	worst := group[0]
	if len(group) == 1 {
		return worst.Finding
	}
	var lines, others []string
	for i, d := range group {
		switch {
		case d.Vhost != worst.Vhost:
			worst.Elsewhere = append(worst.Elsewhere, Place{d.Vhost, d.Subject})
			others = append(others, d.Subject+" in vhost "+d.Vhost)
		case d.Subject != worst.Subject || d.Kind != worst.Kind:
			others = append(others, d.Subject)
			if d.Kind == worst.Kind {
				worst.Also = append(worst.Also, d.Subject)
			}
		}
		if i < mostFixed && len(d.Steps) > 0 && d.Vhost == worst.Vhost && !slices.Contains(worst.Fixes, d.Subject) {
			worst.Fixes = append(worst.Fixes, d.Subject)
		}
		for line := range strings.Lines(d.Fix + "\n") {
			if i < mostFixed && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	if len(others) > 0 {
		worst.evidence("The same cause affects %s.", nameList(others))
	}
	if len(group) > mostFixed && worst.Fix != group[mostFixed].Fix {
		worst.advice("It covers the first %d of them.", mostFixed)
	}
	worst.Fix = strings.TrimSpace(strings.Join(lines, ""))
	return worst.Finding
}
