package guard

import (
	"fmt"
	"math"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

const (
	// leastAllowance is what a read may use however short the broker is. Without it nobody could look at, or drop,
	// the messages that have filled the broker. It is about 800 small messages of a classic queue.
	leastAllowance = 8 << 20
	// assumedSpare stands for the spare memory of a broker that does not show its own.
	assumedSpare = 128 << 20
	// largestEmbedded is the largest message that a classic queue keeps in memory while it is unacked. Larger ones
	// stay in the message store.
	largestEmbedded = 4 << 10
)

// HoldingCost is how much of the broker's memory a message of this size takes while it is held. The figures are peaks
// of resident memory on RabbitMQ 4.2, rounded up. A quorum queue keeps only a reference.
func HoldingCost(kind mgmt.QueueType, size int64) int64 {
	if kind == mgmt.Quorum {
		return 1 << 10
	}
	return 8<<10 + 2*min(size, largestEmbedded)
}

// Memory is what is known of the broker's memory at one moment.
type Memory struct {
	Node  string
	Spare opt.Opt[int64] // on that node, below its watermark
	Alarm bool
}

// MemoryFor picks, of the nodes that hold a queue, the one with the least to spare. If the queue names none, any may.
func MemoryFor(q mgmt.Queue, nodes []mgmt.Node) (m Memory) {
	for _, n := range nodes {
		holds := q.Node == "" || n.Name == q.Node || slices.Contains(q.Members, n.Name)
		spare := max(n.MemoryLimit.Value-n.MemoryUsed.Value, 0)
		if holds && n.MemoryUsed.Known && n.MemoryLimit.Value > 0 && (!m.Spare.Known || spare < m.Spare.Value) {
			m = Memory{Node: n.Name, Spare: opt.Some(spare)}
		}
	}
	return m
}

// Allowance is how much of the broker's memory a read may take up, as HoldingCost counts it.
type Allowance struct {
	Bytes   int64
	Why     string // what sets it, in words
	Assumed bool   // it rests on assumedSpare
}

// Allow works out an allowance from the memory when the read began, and now. The broker reports its memory every few
// seconds, in which a read of a classic queue can take hundreds of MiB. So what such a read may take is reckoned
// beforehand, and the watch is for what others take meanwhile. bounded says that the user has given a bound, which
// then stands in for a guess, though never for a measurement.
func Allow(kind mgmt.QueueType, atStart, now Memory, bounded bool) Allowance {
	spare := atStart.Spare
	switch {
	case now.Alarm:
		return Allowance{Bytes: leastAllowance, Why: "the broker has a memory alarm"}
	case spare.Known && now.Spare.Known && now.Spare.Value < max(spare.Value/4, 2*leastAllowance):
		return Allowance{Bytes: leastAllowance, Why: fmt.Sprintf("%s has only %s of memory to spare",
			now.Node, human.Bytes(now.Spare.Value))}
	case kind == mgmt.Quorum, !spare.Known && bounded:
		return Allowance{Bytes: math.MaxInt64}
	case spare.Known:
		return Allowance{Bytes: max(spare.Value/2, leastAllowance), Why: fmt.Sprintf(
			"holding more would take over half of the %s that %s has to spare", human.Bytes(spare.Value), atStart.Node)}
	}
	return Allowance{Bytes: assumedSpare / 2, Assumed: true, Why: fmt.Sprintf(
		"the broker's memory cannot be seen, so it is taken to have %s to spare", human.Bytes(assumedSpare))}
}
