package triage

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/payload"
)

// What makes a value a finding.
const (
	fewest     = 3       // letters on either side of a comparison
	mostOfRest = 1.0 / 3 // the share of the other letters that may have it
	leastLead  = 0.5     // of its share of the cause over its share of the rest
	mostChance = 0.01    // that the letters would fall so unevenly by luck

	// With no others to compare, a value must stand out within the cause: nearly all have it, but not all.
	leastShareAlone, fewestAlone = 0.8, 10

	mostCommon = 8 // findings of one cause
)

// census is the counts of all the causes together.
type census struct {
	letters, unopened int
	values            values         // with the sum of every count and of every bound
	fields            map[string]int // how many values were counted in a field
}

func (t *Tally) census() census {
	all := census{letters: t.letters, fields: map[string]int{}}
	sum := values{counts: map[key]*counter{}, missed: make([]int, fieldSlots)}
	causes := t.withFolded()
	for _, c := range causes {
		all.unopened += c.unopened
		sum.slack += c.values.slack
		for slot, missed := range c.values.missed {
			sum.missed[slot] += missed
		}
	}
	for _, c := range causes {
		for k, value := range c.values.counts {
			total, _ := sum.counterFor([]byte(k))
			total.count += value.count
			total.missed += value.missed - c.values.missedOf(k) // It began with the bound for a value that is not kept.
			all.fields[k.field()] += value.count
		}
	}
	all.values = sum
	return all
}

// candidate is a value, with how many letters are known to have it: of one cause, and of the rest.
type candidate struct {
	key           key
	count, inRest int
	lead          float64
	contested     bool // the other letters have the field too, and so it is not just part of one service's schema
}

func (all census) commonTo(c *cause) []Common {
	found := []Common{}
	rest := all.letters - c.count
	for _, value := range all.candidates(c) {
		inAtMost := c.values.atMost(value.key)
		inRestAtMost := min(all.values.atMost(value.key)-inAtMost, rest)
		if !standsOut(value.count, c.count, inRestAtMost, rest) || isNoise(value.key, value.count) {
			continue
		}
		if value.key.inBody() { // A body that was not looked into may have it.
			inAtMost, inRestAtMost = inAtMost+c.unopened, min(inRestAtMost+all.unopened-c.unopened, rest)
		}
		inAtMost = min(inAtMost, c.count)
		if rest < fewest && inAtMost == c.count {
			continue
		}
		common := Common{
			Field: spelling(value.key.field()), Value: valueOf(value.key), Share: share(value.count, c.count),
			ShareIsBound: inAtMost > value.count, RestIsBound: inRestAtMost > value.inRest,
		}
		if rest > 0 {
			common.Rest = opt.Some(share(inRestAtMost, rest))
		}
		found = append(found, common)
		if len(found) == mostCommon {
			break
		}
	}
	return found
}

// candidates are the values that stand out by their least counts, the most telling first.
func (all census) candidates(c *cause) (found []candidate) {
	rest := all.letters - c.count
	ours := map[string]int{}
	for k, value := range c.values.counts {
		ours[k.field()] += value.count
	}
	for k, value := range c.values.counts {
		inRest := all.values.counts[k].count - value.count
		if value.telling && standsOut(value.count, c.count, inRest, rest) {
			found = append(found, candidate{
				key: k, count: value.count, inRest: inRest, lead: share(value.count, c.count) - share(inRest, rest),
				contested: all.fields[k.field()] > ours[k.field()],
			})
		}
	}
	first := func(a, b bool) int {
		switch {
		case a == b:
			return 0
		case a:
			return -1
		}
		return 1
	}
	slices.SortFunc(found, func(a, b candidate) int {
		return cmp.Or(first(a.contested, b.contested), cmp.Compare(b.lead, a.lead),
			first(a.key.inBody(), b.key.inBody()), cmp.Compare(a.key, b.key))
	})
	return found
}

// standsOut judges a value that count of a cause's size letters have, and inRest of the rest.
func standsOut(count, size, inRest, rest int) bool {
	ours, theirs := share(count, size), share(inRest, rest)
	if rest < fewest {
		return inRest == 0 && count >= fewestAlone && ours >= leastShareAlone
	}
	return count >= fewest && 2*count > size && theirs <= mostOfRest && ours-theirs >= leastLead &&
		math.Exp(logChoices(size, count)+logChoices(rest, inRest)-logChoices(size+rest, count+inRest)) <= mostChance
}

// logChoices is the logarithm of the number of ways to choose k of n.
func logChoices(n, k int) float64 {
	logFactorial := func(n int) float64 {
		log, _ := math.Lgamma(float64(n + 1))
		return log
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

func share(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }

var dashedHeader = regexp.MustCompile(`^headers\["(\w+-[\w-]*)"\]$`)

// spelling writes a header with dashes as --group-by takes it: headers.x-tenant.
func spelling(field string) string {
	return strings.ReplaceAll(dashedHeader.ReplaceAllString(field, "headers.$1"), anyItem, "[]")
}

func valueOf(k key) any {
	kind, text := k.value()
	if kind == textValue {
		return text
	}
	return payload.Scalar{Text: []byte(text)}.Value()
}
