package doctor

import (
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/config"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// CheckName refuses a name that no check has.
func CheckName(name string) error {
	if slices.Contains(Checks(), name) {
		return nil
	}
	return problem.New(problem.Usage, "there is no check %q", name).
		Then("The checks: %s", strings.Join(slices.Sorted(slices.Values(Checks())), ", "))
}

// setAside takes the drafts of a check that the rules ignore from the rest. A threshold ignores nothing whose size is
// unknown.
func setAside(drafts []*draft, check string, rules []config.Ignore) (kept, ignored []*draft) {
	for _, rule := range rules {
		if rule.Check != check {
			continue
		}
		subjects := human.Wildcard(rule.Subject)
		drafts = slices.DeleteFunc(drafts, func(d *draft) bool {
			small := rule.Below == 0 || (d.counted || d.size > 0) && d.size < rule.Below
			matches := small && (rule.Subject == "" || subjects.MatchString(d.Subject))
			if matches {
				ignored = append(ignored, d)
			}
			return matches
		})
	}
	return drafts, ignored
}
