package mgmt

import (
	"cmp"
	"slices"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// backtracking is a pattern that Go's own engine lacks, such as the common ^(?!amq\.). With a live broker its word
// settles such a pattern; a file has nobody to ask.
type backtracking struct {
	*regexp2.Regexp
	gaveUp func()
}

func (b *backtracking) MatchString(name string) bool {
	if b.Regexp == nil {
		return false
	}
	matches, err := b.Regexp.MatchString(name)
	if err != nil {
		b.gaveUp()
		b.Regexp = nil
	}
	return matches
}

func (r *definitionsReader) addPolicy(list *[]Policy, o object) {
	p, place := readPolicy(o), r.place
	p.Vhost, p.ApplyTo = r.in(o), cmp.Or(p.ApplyTo, "all")
	if p.pattern == nil {
		pattern, err := regexp2.Compile(p.Pattern)
		if err != nil {
			r.fail("its pattern cannot be read: %v", err)
			return
		}
		pattern.MatchTimeout = time.Second
		p.pattern = &backtracking{pattern, func() {
			r.Warnings = append(r.Warnings, place+": its pattern takes too long to match, so it is left out")
		}}
	}
	replaced := func(old Policy) bool { return old.Vhost == p.Vhost && old.Name == p.Name }
	*list = append(slices.DeleteFunc(*list, replaced), p)
}

// applyPolicies chooses as the broker would. Where two of one priority fit, the broker's choice is unknown.
func (r *definitionsReader) applyPolicies() {
	sortByPriority(r.Policies)
	sortByPriority(r.OperatorPolicies)
	index := newPolicyIndex(r.Policies, r.OperatorPolicies)
	for i := range r.Queues {
		r.Queues[i].Policies = Policies{}
		index.resolve(&r.Queues[i])
	}
	for i := range r.Exchanges {
		e := &r.Exchanges[i]
		fitting := slices.DeleteFunc(slices.Clone(index.byVhost[e.Vhost]), func(p Policy) bool {
			return p.ApplyTo != "all" && p.ApplyTo != "exchanges" || !p.pattern.MatchString(e.Name)
		})
		if e.Policy = ""; len(fitting) == 0 {
			continue
		}
		e.Policy = fitting[0].Name
		if e.Name == "" || e.Alternate.Set() {
			continue
		}
		e.Alternate = alternateBy(fitting[0])
		if slices.ContainsFunc(fitting, func(p Policy) bool {
			return p.Priority == fitting[0].Priority && alternateBy(p) != e.Alternate
		}) {
			e.Alternate, e.AlternateUnknown = Setting[string]{}, true
		}
	}
}
