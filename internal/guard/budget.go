package guard

import (
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// mostReserved is the most returns that are kept for what cannot be guarded:
// a crash, a cut connection, another tool.
const mostReserved = 5

// Budget is the arithmetic of a delivery limit. A message that has spent n
// returns has Limit - n to spare, and is deleted when that falls below 0.
type Budget struct {
	Limited bool // false only where it is known that there is no limit
	Limit   opt.Opt[int64]

	ReadCost  int64 // returns that a message uses in a read that ends well
	CrashCost int64 // returns that it can use in a read that is cut short
	Reserve   int64 // a message that would have fewer returns left than this is renewed

	showsOldCounts bool // a dead letter's first delivery shows the count from its last queue; see Spent
}

// BudgetOf works out a queue's budget.
func BudgetOf(q mgmt.Queue, version broker.Version) Budget {
	s := q.Settings(version)
	known := q.Type == mgmt.Classic || q.Type == mgmt.Quorum && s.DeliveryLimitKnown
	b := Budget{Limited: !known || s.DeliveryLimit.Set(), ReadCost: 1, CrashCost: 1}
	b.Limit = opt.Opt[int64]{Value: s.DeliveryLimit.Value, Known: known && b.Limited && versionTested(version)}
	b.showsOldCounts = version.AtLeast(4, 0) && !InheritsCounts(version)
	if version.NackIsFree() {
		b.ReadCost = 0
	}
	if len(q.Members) > 1 { // the death of a node can return a message twice
		b.CrashCost = 2
	}
	b.Reserve = max(b.CrashCost, min(mostReserved, b.Limit.Value-1))
	return b
}

// leastReturnsLeft is how many returns a read must leave to messages that cannot be renewed. A run may leave one fewer
// than a peek or a plan, so that a plan which could be made can also be carried out.
func (b Budget) leastReturnsLeft(removes bool) int64 {
	floor := min(mostReserved, max(b.Limit.Value/4, 1))
	if removes {
		return floor - 1
	}
	return floor
}

// Spent is how many returns a delivered message has used.
//
// On 4.0 to 4.2 a letter that died of another queue's limit shows that queue's count at its first delivery, though
// it starts afresh here. So a count past this queue's limit is read as 0. That is doubtful, because a limit that
// was lowered looks the same.
func (b Budget) Spent(m message.Message, redelivered bool) (spent int64, doubtful bool) {
	if !redelivered { // Any count on a first delivery was published with the message, and is another queue's.
		return 0, false
	}
	count, _ := message.Int(m.Headers["x-delivery-count"])
	if b.showsOldCounts && b.Limit.Known && count > b.Limit.Value {
		if deaths := m.Deaths(); len(deaths) > 0 && deaths[0].Reason == message.DeliveryLimit {
			return 0, true
		}
	}
	return max(count, 0), false
}

// Left is how many returns a message has to spare once this read has given it back.
func (b Budget) Left(spent int64) opt.Opt[int64] {
	if !b.Limit.Known {
		return opt.Opt[int64]{}
	}
	return opt.Some(b.Limit.Value - spent - b.ReadCost)
}

// Short reports whether giving a message back would eat into its reserve.
func (b Budget) Short(spent int64) bool { return b.Limit.Known && b.Left(spent).Value < b.Reserve }

// Doomed reports whether giving a message back deletes it.
func (b Budget) Doomed(spent int64) bool { return b.Left(spent).Value < 0 }

// AtRisk reports whether a crash during the read may delete a message.
func (b Budget) AtRisk(spent int64) bool {
	return b.Limited && (!b.Limit.Known || b.Limit.Value-spent < b.CrashCost)
}
