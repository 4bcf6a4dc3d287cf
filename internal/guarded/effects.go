package guarded

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// Effects are what reading did to a queue, and what it could not see. The zero
// value is a read that saw every ready message and left no trace but redelivery.
type Effects struct {
	Queue string
	Limit int64

	Lifted     *Lifted
	Renewed    int      // messages whose place a copy has taken
	PutBack    int      // the same, where the copy may differ and was all that could save them
	InDoubt    []string // ids that a renewal, cut short, may have left twice
	NotRenewed error    // why messages that were short of returns went back as they were
	Rescued    []Rescued
	Reordered  []Disorder
	Stranded   bool // a node may have died, and left messages unacked
	Delayed    int  // given back, and hidden for up to Delay
	Delay      time.Duration
	Overfilled int   // accepted while others were held, and perhaps past the queue's length limit
	Unrecorded error // a journal or the record of reads could not be written

	Overlapped    bool  // another reader was on the queue
	Missed        int   // the messages that it is known to have held
	Vanished      int   // counted at the start, and gone by expiry or overflow before they were read
	WithConsumers int64 // about how many the queue's consumers hold
	Attended      bool  // it has consumers
	Hidden        int64 // by a delayed retry, until HiddenUntil
	HiddenUntil   time.Time

	vhost string
}

// Lifted is a delivery limit that was taken away.
type Lifted struct {
	Run string
	journal.PolicyChange
}

// Rescued are messages that went back with too few returns.
type Rescued struct {
	Saved, Unsaved int
	File, Restore  string // where the saved ones are, and the command that puts them back
	Failure        error  // of the file
	Certain        bool   // the broker has removed them; otherwise it may have
	DeadLettered   bool   // it does so to the queue's dead-letter exchange
	Unseen         int    // up to this many more were on their way, and never arrived
	Forced         bool
}

// Disorder is why a queue's order may have changed.
type Disorder string

// The disorders.
const (
	OutOfPlace   Disorder = "the messages that were read could not all go back to their places"
	Rotated      Disorder = "the renewed messages are now behind, or among, others that were not"
	TakenBack    Disorder = "the broker took its messages back itself"
	EarlierCrash Disorder = "an earlier read was cut short"
)

func (e *Effects) reordered(why Disorder) {
	if !slices.Contains(e.Reordered, why) {
		e.Reordered = append(e.Reordered, why)
	}
}

func (e *Effects) unrecorded(err error) { e.Unrecorded = cmp.Or(e.Unrecorded, err) }

// Changed reports whether the broker is other than it was, apart from counts of deliveries.
func (e Effects) Changed() bool {
	return e.Lifted != nil || e.Renewed+e.PutBack+len(e.InDoubt)+len(e.Reordered)+e.Delayed+e.Overfilled > 0 ||
		slices.ContainsFunc(e.Rescued, func(r Rescued) bool { return r.Certain || r.Unseen > 0 })
}

// Harmed reports whether messages may be gone or there twice, without anyone having accepted that risk.
func (e Effects) Harmed() bool {
	return len(e.InDoubt) > 0 || slices.ContainsFunc(e.Rescued, func(r Rescued) bool { return !r.Forced || r.Unsaved > 0 })
}

// Unseen is how many messages are known to have been out of the read's reach,
// in a queue where no consumer will deal with them.
func (e Effects) Unseen() int {
	if e.Attended {
		return e.Missed
	}
	return e.Missed + int(e.Hidden)
}

// Changes says in words what was done to the queue.
func (e Effects) Changes() (lines []string) {
	say := func(holds bool, format string, args ...any) {
		if holds {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	messages := func(count int) string { return human.Plural(count, "message") }
	if l := e.Lifted; l != nil {
		keeps := ""
		if l.Displaced != "" && l.Displaced != l.Name {
			keeps = fmt.Sprintf(", which has the keys of policy %s and will not follow changes to it", l.Displaced)
		}
		say(true, "lifted the delivery limit of %s with policy %s%s. To undo:  %s",
			e.Queue, l.Name, keeps, safe.Command("rabbitmqctl", "clear_policy", "-p", e.vhost, "--", l.Name))
	}
	say(e.Renewed > 0, "renewed %s in %s (published a copy, then removed the original), so that delivery limit %d "+
		"does not delete them", messages(e.Renewed), e.Queue, e.Limit)
	say(e.PutBack > 0, "%s in %s had no return left, so copies took their place: they are at the back, any expiry "+
		"has started afresh, and AMQP 1.0 fields are gone", messages(e.PutBack), e.Queue)
	say(len(e.InDoubt) > 0, "the renewal was cut short: up to %s may now be in %s twice", messages(len(e.InDoubt)), e.Queue)
	say(e.NotRenewed != nil, "messages in %s are running short of returns, and were not all renewed, because %v",
		e.Queue, e.NotRenewed)
	for _, r := range e.Rescued {
		lines = append(lines, r.lines(e.Queue)...)
	}
	for _, why := range e.Reordered {
		say(true, "the order of %s may have changed: %s", e.Queue, why)
	}
	member := func(verb string) string {
		return safe.Command("rabbitmq-queues", verb, "-p", e.vhost, e.Queue, "LEADER")
	}
	// When a node dies, a quorum queue takes back the messages of its consumers, but not of the cancelled ones.
	say(e.Stranded, "if the node that bolthole was connected to went down, the messages it held stay unacked in %s "+
		"until that elects a leader with the node back. To force that, with the leader that `bolthole describe` "+
		"shows by then:  %s && %s", e.Queue, member("delete_member"), member("add_member"))
	say(e.Delayed > 0, "%s has a delayed retry, which hides the %s that went back for up to %s; others can overtake them",
		e.Queue, messages(e.Delayed), human.Duration(e.Delay))
	say(e.Overfilled > 0, "%s took %s more while others were held, which its length limit does not count, "+
		"so it may now be over that limit", e.Queue, human.Count(e.Overfilled))
	say(e.Unrecorded != nil, "what was done to %s is not all on record: %v", e.Queue, e.Unrecorded)
	return lines
}

func (r Rescued) lines(queue string) (lines []string) {
	count, fate := human.Plural(r.Saved+r.Unsaved, "message"), "removed"
	if r.DeadLettered {
		fate = "dead-lettered"
	}
	switch {
	case r.Saved == 0:
	case r.Certain:
		lines = append(lines, fmt.Sprintf("this read took %s past the delivery limit of %s, so the broker has %s them; "+
			"%s saved. To restore all saved:  %s", count, queue, fate, human.Count(r.Saved), r.Restore))
	default:
		lines = append(lines, fmt.Sprintf("saved %s that a delivery limit could delete from %s. If they go missing:  %s",
			human.Plural(r.Saved, "message"), queue, r.Restore))
	}
	if r.Unsaved > 0 {
		lines = append(lines, fmt.Sprintf("%s in %s may be %s by the delivery limit, and could not be saved: %v",
			human.Plural(r.Unsaved, "message"), queue, fate, cmp.Or(r.Failure, errors.New("their headers cannot be read"))))
	} else if r.Failure != nil {
		lines = append(lines, fmt.Sprintf("the rescue file may also hold messages that are not missing: %v", r.Failure))
	}
	if r.Unseen > 0 {
		lines = append(lines, fmt.Sprintf("up to %d more were on their way when the connection was lost, "+
			"and may be %s unsaved", r.Unseen, fate))
	}
	return lines
}

// Gaps says in words what could not be read.
func (e Effects) Gaps() (lines []string) {
	say := func(holds bool, format string, args ...any) {
		if holds {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	held := "what it held"
	if e.Missed > 0 {
		held = "the " + human.Plural(e.Missed, "message") + " that it took"
	}
	say(e.Overlapped, "this read overlapped with another reader or a new consumer of %s: it is incomplete by %s, "+
		"and the order of a quorum queue may have changed", e.Queue, held)
	say(e.Vanished > 0, "%s left %s during the read, by expiry, overflow or another reader",
		human.Plural(e.Vanished, "message"), e.Queue)
	say(e.WithConsumers > 0, "consumers of %s hold about %s unacked, which cannot be read",
		e.Queue, human.Plural(e.WithConsumers, "message"))
	say(e.Hidden > 0, "%s in %s could not be read: they are delayed, for up to %s more",
		human.Plural(e.Hidden, "message"), e.Queue, human.Duration(max(time.Until(e.HiddenUntil), time.Second)))
	return lines
}
