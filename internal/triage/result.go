package triage

import (
	"time"

	"github.com/bolthole-dev/bolthole/internal/opt"
)

// Result is the causes of the letters so far.
type Result struct {
	Letters int      `json:"letters"`
	Causes  []Cause  `json:"causes"` // largest first
	Folded  int      `json:"folded"` // letters of causes too rare to keep apart, which are in none of Causes
	Notes   []string `json:"notes"`  // where a bound cost something
}

// Cause is the letters that failed in one way.
type Cause struct {
	Name   string          `json:"cause"`  // as Letter.Cause gives it
	Error  opt.Opt[string] `json:"error"`  // without ids and numbers
	Reason opt.Opt[string] `json:"reason"` // the broker's, if all the letters have the same
	Count  int             `json:"count"`
	// Approximate says that some of its early letters may have been folded, so that Count is a least figure.
	Approximate bool `json:"approximate"`

	First    opt.Opt[time.Time] `json:"first"`
	Last     opt.Opt[time.Time] `json:"last"`
	Undated  int                `json:"undated"` // letters with no known time of death
	Stopped  opt.Opt[bool]      `json:"stopped"`
	Timeline Timeline           `json:"timeline,omitzero"`

	Queues  []Place  `json:"queues"` // where the letters are, the fullest first
	Origins []Origin `json:"origins"`
	// NoOrigin counts the letters that do not say where they failed.
	NoOrigin int `json:"no_origin"`
	// MoreQueues and MoreOrigins count the letters in those that there was no room to list.
	MoreQueues  int `json:"in_unlisted_queues,omitempty"`
	MoreOrigins int `json:"from_unlisted_origins,omitempty"`

	Common []Common `json:"common"` // the most telling first
	Filter string   `json:"filter"` // selects these letters and no others
	// Command redrives those letters. A Tally leaves it empty, knowing no broker.
	Command string `json:"command,omitempty"`
}

// Place is a queue, and how many of a cause's letters it accounts for.
type Place struct {
	Name  string `json:"name"`
	Vhost string `json:"vhost"`
	Count int    `json:"count"`
}

// Origin is a queue in which letters failed. Only the broker knows its consumers, so a Tally leaves them unknown.
type Origin struct {
	Place
	Consumers opt.Opt[int64] `json:"consumers"`
	Missing   bool           `json:"missing"` // the broker does not find the queue: it was deleted, or its node is down
}

// Timeline counts deaths in equal steps, from the step with a cause's first to that with its last.
type Timeline struct {
	Start  time.Time `json:"start"`
	Step   int64     `json:"step_seconds"`
	Counts []int     `json:"counts"`
}

// Common is a value that most letters of a cause have, and few of the others.
type Common struct {
	// Field is spelt as in a filter, except that [] stands for any item of a list.
	Field string           `json:"field"`
	Value any              `json:"value"`
	Share float64          `json:"share"`      // of the cause's letters, from 0 to 1
	Rest  opt.Opt[float64] `json:"rest_share"` // of the other letters; unknown if there are none
	// ShareIsBound says that the true share may be higher, and RestIsBound that the true Rest may be lower.
	ShareIsBound bool `json:"share_is_lower_bound"`
	RestIsBound  bool `json:"rest_share_is_upper_bound"`
}
