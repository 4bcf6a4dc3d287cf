package guarded

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// Effects are what reading did to a queue, and what it could not see. The zero
// value is a read that saw every ready message and left no trace but redelivery.
type Effects struct {
	Queue string
	Limit int64

	Lifted     *Lifted
	Renewed    int // messages whose place a copy has taken
	Rotation   Rotation
	PutBack    int      // messages replaced by a copy that may differ, since a return would have deleted them
	InDoubt    []string // ids that a renewal or a rotation, cut short, may have left twice
	NotRenewed error    // why messages that were short of returns went back as they were
	Rescued    []Rescued
	Reordered  []Disorder
	Stranded   bool // a node may have died, and left messages unacked
	Delayed    int  // given back, and hidden for up to Delay
	Delay      time.Duration
	Overfilled int   // accepted while others were held, and perhaps past the queue's length limit
	Unrecorded error // a journal or the record of reads could not be written
	// AttemptsUsed counts the messages whose framework takes a return for a failure, by what it then does.
	AttemptsUsed map[string]int

	Overlapped    bool  // another reader was on the queue
	Missed        int   // the messages that it is known to have held
	Vanished      int   // counted at the start, and gone by expiry or overflow before they were read
	OwnTTLs       bool  // a message that was read has an expiry of its own
	WithConsumers int64 // about how many the queue's consumers hold
	Attended      bool  // the queue has ordinary consumers
	Hidden        int64 // messages that a delayed retry hides, until HiddenUntil
	HiddenUntil   time.Time
	MayHide       bool // the figures lag, and more may be with consumers or delayed

	vhost        string
	delayedUntil time.Time
}

// StillDelayed is how many of the messages that this read gave back are still hidden by a delayed retry.
func (e Effects) StillDelayed() int {
	if time.Now().Before(e.delayedUntil) {
		return e.Delayed
	}
	return 0
}

// Lifted is a delivery limit that was taken away.
type Lifted struct {
	Name, Displaced string // the policy that was set, and the one that applied before
	Undo            string // the command
}

// Rescued are messages that went back with too few returns.
type Rescued struct {
	Saved, Unsaved int
	File, Restore  string // where the saved ones are, and the command that puts them back
	Failure        error  // why the rescue file could not be written
	Certain        bool   // the broker has removed them; otherwise it may have
	DeadLettered   bool   // removed messages go to the queue's dead-letter exchange
	Unseen         int    // up to this many more were on their way, and never arrived
	InCase         bool   // they were saved as a precaution: the limit is unknown, and there may be none
}

// Disorder is why a queue's order may have changed.
type Disorder string

// The disorders.
const (
	OutOfPlace   Disorder = "the messages that were read could not all go back to their places"
	Rotated      Disorder = "the renewed messages are now behind, or among, others that were not"
	Mingled      Disorder = "the rotated messages are now among others, which arrived meanwhile or could not be copied"
	TakenBack    Disorder = "the broker took its messages back itself"
	EarlierCrash Disorder = "an earlier read was cut short"
)

func (e *Effects) reordered(why Disorder) {
	if !slices.Contains(e.Reordered, why) {
		e.Reordered = append(e.Reordered, why)
	}
}

func (e *Effects) unrecorded(err error) { e.Unrecorded = cmp.Or(e.Unrecorded, err) }

// Unseen is how many messages are known to have been out of the read's reach,
// in a queue where no consumer will deal with them.
func (e Effects) Unseen() int {
	if e.Attended {
		return e.Missed
	}
	return e.Missed + int(e.Hidden)
}

// Withheld reports whether any message was out of the read's reach, and how many are known to have been.
func (e Effects) Withheld() (count int, some bool) {
	count = e.Missed + int(e.Hidden+e.WithConsumers)
	return count, count > 0 || e.Overlapped
}

// List is what was done to the queue.
func (e Effects) List() (list effect.List) {
	add := func(holds bool, kind effect.Kind, count int, format string, args ...any) {
		if holds {
			list.Add(effect.Effect{Kind: kind, Queue: e.Queue, Count: count}, format, args...)
		}
	}
	messages := func(count int) string { return human.Plural(count, "message") }
	if l := e.Lifted; l != nil {
		keeps := ""
		if l.Displaced != "" && l.Displaced != l.Name {
			keeps = fmt.Sprintf(", which has the keys of policy %s and will not follow changes to it", l.Displaced)
		}
		add(true, effect.LimitLifted, 0, "lifted the delivery limit of %s with policy %s%s. To undo:  %s",
			e.Queue, l.Name, keeps, l.Undo)
	}
	add(e.Renewed > 0, effect.Renewed, e.Renewed, "renewed %s in %s (published a copy, then removed the original), "+
		"so that delivery limit %d does not delete them", messages(e.Renewed), e.Queue, e.Limit)
	list = append(list, e.Rotation.list(e.Queue)...)
	add(e.PutBack > 0, effect.PutBack, e.PutBack, "%s in %s had no return left, so copies took their place: they are "+
		"at the back, any expiry has started afresh, and AMQP 1.0 fields are gone", messages(e.PutBack), e.Queue)
	if count := len(e.InDoubt); count > 0 {
		copying := "renewal"
		if e.Rotation.Failed != nil {
			copying = "rotation"
		}
		list.Add(effect.Effect{Kind: effect.InDoubt, Queue: e.Queue, Count: count, IDs: e.InDoubt},
			"the %s was cut short: up to %s may now be in %s twice", copying, messages(count), e.Queue)
	}
	add(e.NotRenewed != nil, effect.NotRenewed, 0, "messages in %s are running short of returns, and were not all "+
		"renewed, because %v", e.Queue, e.NotRenewed)
	for _, r := range e.Rescued {
		list = append(list, r.list(e.Queue)...)
	}
	for _, why := range e.Reordered {
		add(true, effect.Reordered, 0, "the order of %s may have changed: %s", e.Queue, why)
	}
	member := func(verb string) string {
		return safe.Command("rabbitmq-queues", verb, "-p", e.vhost, e.Queue, "LEADER")
	}
	// When a node dies, a quorum queue takes back what that node's active consumers held, but not what its cancelled
	// ones held, and ours are cancelled.
	add(e.Stranded, effect.Stranded, 0, "if the node that bolthole was connected to went down, the messages it held "+
		"stay unacked in %s until that elects a leader with the node back. To force that, with the leader that "+
		"`bolthole describe` shows by then:  %s && %s", e.Queue, member("delete_member"), member("add_member"))
	add(e.Delayed > 0, effect.Delayed, e.Delayed, "%s has a delayed retry, which hides the %s that went back for up "+
		"to %s; others can overtake them", e.Queue, messages(e.Delayed), human.Duration(e.Delay))
	add(e.Overfilled > 0, effect.Overfilled, e.Overfilled, "%s took %s more while others were held, which its length "+
		"limit does not count, so it may now be over that limit", e.Queue, human.Count(e.Overfilled))
	for _, caution := range slices.Sorted(maps.Keys(e.AttemptsUsed)) {
		count := e.AttemptsUsed[caution]
		add(true, effect.AttemptUsed, count, "reading gave %s back to %s: %s", messages(count), e.Queue, caution)
	}
	add(e.Unrecorded != nil, effect.JournalFailed, 0,
		"what was done to %s is not all on record: %v", e.Queue, e.Unrecorded)
	return list
}

func (r Rescued) list(queue string) (list effect.List) {
	fate := "removed"
	if r.DeadLettered {
		fate = "dead-lettered"
	}
	saved := effect.Effect{Kind: effect.Endangered, Queue: queue, Count: r.Saved, File: r.File}
	switch {
	case r.Saved == 0:
	case r.Certain:
		saved.Kind = effect.Deleted
		list.Add(saved, "this read took %s past the delivery limit of %s, so the broker has %s them; %s saved. "+
			"To restore all saved:  %s",
			human.Plural(r.Saved+r.Unsaved, "message"), queue, fate, human.Count(r.Saved), r.Restore)
	default:
		if r.InCase {
			saved.Kind = effect.Rescued
		}
		list.Add(saved, "saved %s that a delivery limit could delete from %s. If they go missing:  %s",
			human.Plural(r.Saved, "message"), queue, r.Restore)
	}
	if r.Unsaved > 0 {
		list.Add(effect.Effect{Kind: effect.Endangered, Queue: queue, Count: r.Unsaved},
			"%s in %s may be %s by the delivery limit, and could not be saved: %v", human.Plural(r.Unsaved, "message"),
			queue, fate, cmp.Or(r.Failure, errors.New("their headers cannot be read")))
	} else if r.Failure != nil {
		list.Add(effect.Effect{Kind: effect.JournalFailed, Queue: queue, File: r.File},
			"the rescue file may also hold messages that are not missing: %v", r.Failure)
	}
	if r.Unseen > 0 {
		list.Add(effect.Effect{Kind: effect.Endangered, Queue: queue, Count: r.Unseen},
			"up to %d more were on their way when the connection was lost, and may be %s unsaved", r.Unseen, fate)
	}
	return list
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
	say(e.Vanished > 0 && e.OwnTTLs, "%s left %s during the read, probably by expiry: one that is overdue waits "+
		"behind any with a longer TTL, and goes on as soon as those are held",
		human.Plural(e.Vanished, "message"), e.Queue)
	say(e.Vanished > 0 && !e.OwnTTLs, "%s left %s during the read, by expiry, overflow or another reader",
		human.Plural(e.Vanished, "message"), e.Queue)
	say(e.WithConsumers > 0, "consumers of %s hold about %s unacked, which cannot be read",
		e.Queue, human.Plural(e.WithConsumers, "message"))
	say(e.Hidden > 0, "%s in %s could not be read: they are delayed, for up to %s more",
		human.Plural(e.Hidden, "message"), e.Queue, human.Duration(max(time.Until(e.HiddenUntil), time.Second)))
	return lines
}
