package view

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/doctor"
)

// Diagnosis is what doctor found, with the facts that it found it in.
type Diagnosis struct {
	Versioned
	doctor.Report

	Facts     *doctor.Facts `json:"-"`
	Consumers []Consumer    `json:"-"` // Facts.Consumers.Err says why there are none
}

// DiagnosisOf runs every check.
func DiagnosisOf(facts *doctor.Facts) *Diagnosis {
	subscribers, _ := facts.Subscribers()
	return &Diagnosis{Report: doctor.Diagnose(facts), Facts: facts, Consumers: ConsumersOf(subscribers)}
}

// Tally counts the findings of each severity.
func (d *Diagnosis) Tally() map[doctor.Severity]int {
	tally := map[doctor.Severity]int{}
	for _, f := range d.Findings {
		tally[f.Severity]++
	}
	return tally
}

// SkipGroup is the checks that one reason kept from looking at everything.
type SkipGroup struct {
	Reason string
	Checks []string
}

// SkipGroups are in the order in which their reasons first occur.
func (d *Diagnosis) SkipGroups() (groups []SkipGroup) {
	for _, skip := range d.Skipped {
		i := slices.IndexFunc(groups, func(g SkipGroup) bool { return g.Reason == skip.Reason })
		if i < 0 {
			i, groups = len(groups), append(groups, SkipGroup{Reason: skip.Reason})
		}
		groups[i].Checks = append(groups[i].Checks, skip.Check)
	}
	return groups
}

// Mark is the sign for a severity, which tells it where there is no colour.
func Mark(s doctor.Severity) string {
	return [...]string{doctor.Info: "i", doctor.Warning: "!", doctor.Critical: "✗"}[s]
}
