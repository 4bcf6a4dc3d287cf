// Package journal records who moved what, when and why. A run's file is JSON
// Lines, written ahead of each publish, so that even a killed run can name the
// messages it left in doubt. It holds no bodies and no passwords.
package journal

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

const (
	// formatVersion stays as it is while a reader that passes over unknown fields still gets all else right.
	formatVersion = 1
	folder        = "runs"
	extension     = ".jsonl"
)

// Start is what is known when a run begins.
type Start struct {
	Run        string    `json:"run"`
	Action     string    `json:"action"`
	Started    time.Time `json:"started"`
	User       string    `json:"user"`
	Host       string    `json:"host"`
	BrokerUser string    `json:"broker_user"`
	Broker     string    `json:"broker"`
	Context    string    `json:"context"`
	Vhost      string    `json:"vhost"`  // "" for a run in several
	Source     string    `json:"source"` // a queue, the file of an import, or a count of the Sources
	Selection  string    `json:"selection"`
	Target     string    `json:"target"`
	Reason     string    `json:"reason"`

	Sources []Place  `json:"sources,omitempty"` // of a run that has several
	Flags   []string `json:"flags,omitempty"`   // with which a command reaches the same broker; they hold no secret
	Changes []Change `json:"changes,omitempty"` // of a run that changes settings, and no message

	Resumes string `json:"resumes,omitempty"` // the first of the runs that this one goes on with
	Undoes  string `json:"undoes,omitempty"`
	// Options are nil for a run of the first release. They may hold private values, so history does not show them.
	Options *Options `json:"-"`

	// KeepsIDs leaves the lists of messages in the journal after its end, as the proof of what moved.
	KeepsIDs bool `json:"-"`
}

// Place is a queue that a run takes from, or the file from which it imports into a vhost.
type Place struct {
	Name  string `json:"name"`
	Vhost string `json:"vhost"`
}

// Share is what a run did with one of its sources.
type Share struct {
	Place
	Scanned  int  `json:"scanned"`
	Matched  int  `json:"matched"`
	Moved    int  `json:"moved"`
	Stayed   int  `json:"stayed"`
	InDoubt  int  `json:"in_doubt"`
	Complete bool `json:"complete"` // every message was looked at
	// Skipped is why the source was not read, or why its read failed on the way. It is one line.
	Skipped opt.Opt[string] `json:"skipped"`
}

// Message names a message both as bolthole does and as its publisher did.
type Message struct {
	ID        string `json:"id"`
	MessageID string `json:"message_id"` // "" if it has none, or none was recorded
	Queue     string `json:"queue"`
	Vhost     string `json:"vhost"`
}

// Change is a setting that a run changes, in words.
type Change struct {
	Subject string        `json:"subject"`
	Before  string        `json:"before"`
	After   string        `json:"after"`
	Policy  *PolicyChange `json:"policy,omitempty"` // if undo can put it back
}

// PolicyChange is a policy that a run sets for one queue or exchange.
type PolicyChange struct {
	Vhost     string  `json:"vhost"`
	Kind      string  `json:"kind"`
	Name      string  `json:"name"`
	Set       *Policy `json:"set"`
	Replaced  *Policy `json:"replaced"`  // the one that had its name, if any
	Displaced *Policy `json:"displaced"` // the one that applied, if any
}

// Policy is a policy, whole. Its definition stays as JSON, so that large numbers do too.
type Policy struct {
	Name       string          `json:"name"`
	Pattern    string          `json:"pattern"`
	ApplyTo    string          `json:"apply_to"`
	Priority   int64           `json:"priority"`
	Definition json.RawMessage `json:"definition"`
}

// SetsPolicy reports whether undo has a policy to put back.
func (s Start) SetsPolicy() bool {
	return slices.ContainsFunc(s.Changes, func(c Change) bool { return c.Policy != nil })
}

// Outcome says how a run ended.
type Outcome string

// The outcomes. The State of a run that is Unfinished says whether it is still going.
const (
	Done        Outcome = "done"
	Partial     Outcome = "partial"
	Failed      Outcome = "failed"
	Interrupted Outcome = "interrupted"
	Unfinished  Outcome = "unfinished"
)

// End is what is known when a run is over. For an unfinished run it is worked
// out from the file, and what cannot be is nil.
type End struct {
	Outcome    Outcome    `json:"outcome"`
	Ended      *time.Time `json:"ended"`
	Scanned    *int       `json:"scanned"`
	Matched    *int       `json:"matched"`
	Moved      int        `json:"moved"`
	Kept       *int       `json:"kept"`
	InDoubt    int        `json:"in_doubt"`
	InDoubtIDs []string   `json:"in_doubt_ids"`
	Backup     string     `json:"backup,omitempty"`
	Error      string     `json:"error,omitempty"`
	Warnings   []string   `json:"warnings"`

	// CutShort says that a fault ended the run before it had dealt with all its messages.
	CutShort bool `json:"cut_short,omitempty"`

	Effects         effect.List `json:"effects,omitempty"`           // each is also in Warnings, in words
	Queues          []Share     `json:"queues,omitempty"`            // of a run that has several Sources
	InDoubtMessages []Message   `json:"in_doubt_messages,omitempty"` // one for each of InDoubtIDs
}

// line is one line of a journal. It has exactly one of these fields, except that Start comes with Version and Options,
// and Sending with MessageIDs.
type line struct {
	Version    int      `json:"version,omitempty"`
	Start      *Start   `json:"start,omitempty"`
	Options    *Options `json:"options,omitempty"`
	From       *Place   `json:"from,omitempty"` // which of several sources the lines after it tell of
	Backup     string   `json:"backup,omitempty"`
	Sending    []string `json:"sending,omitempty"`
	MessageIDs []string `json:"message_ids,omitempty"` // one for each of Sending, unless no message has any
	Moved      []string `json:"moved,omitempty"`
	Stayed     []string `json:"stayed,omitempty"`
	End        *End     `json:"end,omitempty"`
}
