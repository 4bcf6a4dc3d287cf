// Package doctor says what is wrong with a broker, and why. Gather collects
// facts from the management API; Diagnose judges them and touches nothing.
// No message is ever read.
package doctor

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/repair"
)

// Severity says how soon a person should act.
type Severity int

// The severities, mildest first.
const (
	Info     Severity = iota // worth knowing; may be by design
	Warning                  // will lose or delay messages unless someone acts
	Critical                 // is losing messages, or nothing is moving
)

func (s Severity) String() string { return [...]string{"info", "warning", "critical"}[s] }

// MarshalText writes the severity's name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Kind says what a finding's subject names.
type Kind string

// The kinds of subject.
const (
	OfQueue      Kind = "queue"
	OfExchange   Kind = "exchange"
	OfNode       Kind = "node"
	OfConnection Kind = "connection"
	OfPolicy     Kind = "policy"
	OfVhost      Kind = "vhost"
	OfShovel     Kind = "shovel"
)

// SummaryWidth is the most columns that a Summary takes, which leaves a row of
// 80 room for a mark and the subject.
const SummaryWidth = 48

// Finding is one cause of trouble. Its text holds names as the broker wrote
// them, so pass it through package safe before it reaches a terminal.
type Finding struct {
	Check     string   `json:"check"`
	Severity  Severity `json:"severity"`
	Kind      Kind     `json:"kind"`
	Subject   string   `json:"subject"`
	Also      []string `json:"also"`      // other subjects of the same kind that the cause affects
	Elsewhere []Place  `json:"elsewhere"` // the same, in other vhosts
	Vhost     string   `json:"vhost"`     // "" when the subject belongs to the cluster
	Summary   string   `json:"summary"`   // one line, to follow the subject
	Evidence  string   `json:"evidence"`  // sentences, with the numbers
	Advice    string   `json:"advice"`    // what to do, and what Fix does towards it
	Fix       string   `json:"fix"`       // shell commands to paste, one a line

	Apply opt.Opt[string] `json:"apply"` // the bolthole command that does what Fix does, if there is one
	Fixes []string        `json:"-"`     // the subjects that Apply names
	Eases bool            `json:"-"`     // the fix limits the harm, and the finding stays
	Steps repair.Steps    `json:"-"`     // of Subject's own fix
}

// Place is a subject in a vhost.
type Place struct {
	Vhost   string `json:"vhost"`
	Subject string `json:"subject"`
}

// Skip names a check that could not look at everything it should.
type Skip struct {
	Check  string `json:"check"`
	Reason string `json:"reason"`
}

// Report is the outcome of every check.
type Report struct {
	Findings []Finding `json:"findings"` // worst first
	Skipped  []Skip    `json:"skipped"`
	Ignored  int       `json:"ignored"` // findings that are left out

	stuck map[mgmt.ConsumerID]bool
}

// MarkStuck sets Stuck on those of the facts' Subscribers that the stuck-consumer check has found to be.
func (r Report) MarkStuck(subscribers []mgmt.Subscriber) {
	for i, s := range subscribers {
		subscribers[i].Stuck = r.stuck[s.ID] && s.ID != mgmt.ConsumerID{}
	}
}

// Reaches reports whether any finding is this severe or worse.
func (r Report) Reaches(s Severity) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity >= s })
}
