// Package guard decides whether a queue may be read. A reader takes messages
// and gives them back, and a quorum queue deletes one that comes back more often
// than its delivery limit. The guard allows only what the facts prove safe: what
// it does not know counts against. It is pure.
package guard

import (
	"fmt"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// Facts are what is known before the first delivery.
type Facts struct {
	Queue   mgmt.Queue // only a name without the management API
	Version broker.Version

	// Feeders are the queues whose dead letters can reach this one. They
	// matter only where InheritsCounts.
	Feeders opt.Opt[[]string]
	// CannotPublish says why no copy can be sent to the queue, if none can.
	CannotPublish string

	Past     Past
	Recorded bool // this read will be noted in the state folder, even if it is killed
	Removes  bool // the read is a run's, which removes messages
}

// Past is what earlier reads have left on record.
type Past struct {
	At         time.Time `json:"at"`
	Spent      int64     `json:"spent"`      // the most returns that a message may have used
	Unfinished int       `json:"unfinished"` // reads in a row that were cut short
	// Obstacle says why a message in the queue could not be renewed.
	Obstacle string `json:"obstacle,omitempty"`
	AMQP10   bool   `json:"amqp_1_0,omitempty"` // AMQP 1.0 has been seen in use in the vhost
	// Break tells of a message whose delivery ends the connection.
	Break string `json:"break,omitempty"`
	// Consumer is the limit of the framework that is to handle messages in the queue, if it has one.
	Consumer ConsumerLimit `json:"consumer,omitzero"`
}

// ConsumerLimit is a framework's own limit on returns. It parks a message unhandled that has used more.
type ConsumerLimit struct {
	Framework string `json:"framework"`
	Returns   int64  `json:"returns"`
}

// Action is what the guard allows. The zero value allows nothing.
type Action int

// The actions.
const (
	Refuse Action = iota
	Read
	// ReadAndRenew puts copies in place of messages that run short of returns.
	ReadAndRenew
)

// Verdict is the guard's decision.
type Verdict struct {
	Action Action
	Reason string // for Refuse
	// ByRecord says that the refusal rests on Past, which is out of date if those messages have left.
	ByRecord bool
	// ForConsumer says that the refusal is for Past.Consumer, which lifting the queue's limit would not help.
	ForConsumer bool
	Budget
	// Renews says that the queue provably treats a copy as it would the original. It is set on a refusal too, for a
	// read that --force lets go ahead.
	Renews bool
	// PutsBack says that a message whose return would delete it may be replaced by a copy. That copy may differ from
	// it, but harms no other message.
	PutsBack bool
}

// InheritsCounts reports whether a dead letter brings along its count of failed
// deliveries. A classic queue, which has no limit, keeps and hands on that count too.
func InheritsCounts(version broker.Version) bool { return version.AtLeast(4, 3) }

// versionTested reports whether it has been measured how this version counts reads against a delivery limit.
func versionTested(version broker.Version) bool {
	return version.AtLeast(3, 10) && !version.AtLeast(4, 4)
}

// Decide says what a read may do.
func Decide(f Facts) Verdict {
	s := f.Queue.Settings(f.Version)
	v := Verdict{Budget: BudgetOf(f.Queue, f.Version)}
	if limit := f.Past.Consumer; limit.Returns > 0 && v.ReadCost > 0 && f.Past.Spent+v.ReadCost > limit.Returns {
		v.ByRecord, v.ForConsumer = true, true
		v.Reason = fmt.Sprintf("messages in it have been returned %s, and by default %s parks one unhandled after "+
			"more than %d", human.Plural(f.Past.Spent, "time"), limit.Framework, limit.Returns)
		return v
	}
	if !v.Limited {
		v.Action = Read
		return v
	}
	difference := copyDifference(f, s)
	copies := v.Limit.Known && f.CannotPublish == ""
	v.Renews = copies && difference == ""
	v.PutsBack = copies && !s.DeadLetterExchange.Set() && !s.MaxBytes.Set()
	v.Reason = noneToSpare(f, v.Budget)
	if v.Reason != "" {
		return v
	}
	v.Reason = tooFewToSpare(f, v.Budget, difference)
	if v.Reason != "" {
		v.ByRecord = f.Past.Spent > 0 || f.Past.Break != ""
		return v
	}
	v.Action = Read
	if v.Renews {
		v.Action = ReadAndRenew
	}
	return v
}

// noneToSpare says why a message that nobody has read might not survive this read.
func noneToSpare(f Facts, b Budget) string {
	limited := fmt.Sprintf("it is a quorum queue with delivery limit %d", b.Limit.Value)
	switch feeders := f.Feeders.Value; {
	case f.Queue.Type == "":
		return "without the management API its type and delivery limit are unknown, " +
			"and reads could delete a quorum queue's messages"
	case f.Queue.Type != mgmt.Quorum:
		return fmt.Sprintf("its type is %s, and what a read does to such a queue is unknown", f.Queue.Type)
	case !versionTested(f.Version):
		return fmt.Sprintf("it is a quorum queue that may have a delivery limit, and how RabbitMQ %q counts a read "+
			"against one is unknown", f.Version)
	case !b.Limit.Known:
		return "it is a quorum queue whose delivery limit is unknown, since the broker does not show " +
			"which policies apply to it, and reads could delete its messages"
	case b.Limit.Value == 0:
		return limited + ", so a read that is cut short deletes its messages"
	case b.Limit.Value < b.CrashCost:
		return limited + " and several members, so a node that dies during the read can delete its messages"
	case InheritsCounts(f.Version) && !f.Feeders.Known:
		return limited + ", and it is unknown whether another queue dead-letters into it: " +
			"such letters can arrive past the limit, and their first read deletes them"
	case InheritsCounts(f.Version) && len(feeders) > 0:
		return fmt.Sprintf("%s, and dead letters from %s keep their delivery count: "+
			"they can arrive past the limit, and their first read deletes them", limited, feeders[0])
	case b.ReadCost > 0 && f.CannotPublish != "":
		// Others may have used up a message's returns, and then only a copy saves it.
		return fmt.Sprintf("%s, and %s, so repeated reads would delete its messages", limited, f.CannotPublish)
	}
	return ""
}

// tooFewToSpare says why earlier reads, or the lack of a record of them, forbid this one.
func tooFewToSpare(f Facts, b Budget, difference string) string {
	spare := b.Limit.Value - f.Past.Spent
	left := fmt.Sprintf("it is a quorum queue with delivery limit %d", b.Limit.Value)
	if spare <= 0 {
		left += ", and messages in it may have no return left"
	} else if f.Past.Spent > 0 {
		left += fmt.Sprintf(", and messages in it may have only %s left", human.Plural(spare, "return"))
	}
	if difference == "" {
		difference = f.Past.Obstacle
	}
	runsShort := b.ReadCost > 0 && difference != ""
	switch {
	case f.Past.Break != "":
		return fmt.Sprintf("%s; every such crash uses a return, and its delivery limit is %d", f.Past.Break,
			b.Limit.Value)
	case f.Past.Unfinished > 1 && spare <= b.Reserve:
		return fmt.Sprintf("%s, after %d reads in a row that were cut short", left, f.Past.Unfinished)
	case !f.Recorded && (runsShort || spare <= mostReserved):
		return left + "; reads use those returns up, and no folder is writable to keep count of them"
	case runsShort && spare-b.ReadCost < b.leastReturnsLeft(f.Removes):
		return fmt.Sprintf("%s; they cannot be renewed, because %s", left, difference)
	case spare < b.CrashCost:
		return left + ", so a read that is cut short deletes them"
	}
	return ""
}
