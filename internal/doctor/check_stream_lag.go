package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/message"
)

// streamLag reports readers of a stream that are far behind, or whose place retention has deleted.
func streamLag(v *vhostRun) {
	for q := range v.each(func(q *queue) bool { return q.Type == mgmt.Stream }) {
		if errors.Is(v.Readers.Err, broker.ErrNotFound) {
			v.skip("without the rabbitmq_stream_management plugin, readers that use the stream protocol are hidden")
		} else {
			v.skipOnError(v.Readers.Err)
		}
		readers := slices.Concat(v.protocolReaders(q), v.amqpReaders(q))
		if len(readers) == 0 || !q.Ready.Known {
			continue
		}
		worst := slices.MaxFunc(readers, func(a, b reader) int { return cmp.Compare(a.lag, b.lag) })
		// The stream's count is older than a reader's lag, by some seconds of publishes.
		inflow := max(v.historyIfAny(q).Published.Rate(v.patience), q.Publish.Rate.Value)
		slack := int64(inflow * v.patience.Seconds())
		if retains(q.Settings) && worst.lag > q.Ready.Value+slack+1 && q.Ready.Value > 0 {
			v.aboutQueue(criticalIf(worst.connected), q).summary("a reader's place has been deleted").
				evidence("%s is at least %s behind, but the stream keeps only %s: retention has deleted %s that it "+
					"never read.",
					worst.label, messages(worst.lag), human.Count(q.Ready.Value), human.Count(worst.lag-q.Ready.Value)).
				advice("It will go on from the oldest message left, without an error. Rebuild what it missed from "+
					"the source, and keep more.").
				fix("only shows the oldest message left",
					v.commandAbout("peek", q.Name, "--from", "first", "--limit", "1"))
			continue
		}
		readers = slices.DeleteFunc(readers, func(r reader) bool {
			return !r.connected || r.catchingUp || r.lag < max(manyReady, slack)
		})
		if len(readers) > 0 {
			v.reportLag(q, readers, inflow)
		}
	}
}

// reader is a client that reads a stream, or that has stored an offset in it.
type reader struct {
	label                 string
	lag                   int64 // at least
	connected, catchingUp bool
}

func retains(s mgmt.Settings) bool { return s.MaxAge.Set() || s.MaxBytes.Set() }

func (v *vhostRun) protocolReaders(q *queue) (readers []reader) {
	// The management API does not give a stream's last offset. It is at least the furthest that anyone has seen.
	stored, _ := fetched(v.run, v.storedOffsets, named{v.vhost, q.Name})
	last, connected := int64(0), map[string]bool{}
	for _, r := range v.readersOf[named{v.vhost, q.Name}] {
		connected[r.Name] = true
		if r.Active && r.Lag.Known {
			last = max(last, r.Offset.Value+r.Lag.Value)
			readers = append(readers, reader{
				label: describeClient(r.Name, r.User, r.Host), lag: r.Lag.Value, connected: true,
			})
		}
	}
	for _, offset := range stored {
		last = max(last, offset)
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if !connected[name] {
			readers = append(readers, reader{label: name + ", which is not connected,", lag: last - stored[name]})
		}
	}
	return readers
}

// amqpReaders works out a lag from counters, since the broker keeps no offset for these readers.
func (v *vhostRun) amqpReaders(q *queue) (readers []reader) {
	for _, c := range q.consumers {
		if c.protocol == mgmt.StreamProtocol || q.Ready.Value < manyReady {
			continue
		}
		history, ok := v.history(q)
		// A burst falls in one half of the time, and only what goes on keeps a reader from catching up.
		half := v.patience / 2
		inflow := min(history.Published.Rate(half),
			float64(history.Published.Ago(half)-history.Published.Ago(v.patience))/half.Seconds())
		recent := q.Ready.Value - history.Ready.Ago(v.patience)
		if len(q.consumers) > 1 {
			history, ok = fetched(v.run, v.channelHistories, named{"", c.Channel})
		}
		start, numbered := message.Int(c.Arguments["x-stream-offset"])
		fromKnownStart := numbered || c.Arguments["x-stream-offset"] == "first"
		if !fromKnownStart || !c.channel.Deliver.Total.Known || c.channel.Consumers.Value != 1 ||
			c.Arguments["x-stream-filter"] != nil {
			v.skip("the lag of an AMQP reader shows only if it began at first or at an offset, on a channel of its own")
			continue
		}
		lag := q.Ready.Value - start - c.channel.Ack.Total.Value
		gaining := history.Delivered.Rate(half) - inflow
		tooEarly := history.Delivered.Ago(mgmt.SampleStep) == 0 || lag <= recent
		readers = append(readers, reader{
			c.label, lag, true, !ok || tooEarly || float64(lag) < gaining*mgmt.HistoryLength.Seconds(),
		})
	}
	return readers
}

func (v *vhostRun) reportLag(q *queue, behind []reader, inflow float64) {
	slices.SortStableFunc(behind, func(a, b reader) int { return cmp.Compare(b.lag, a.lag) })
	d := v.aboutQueue(Warning, q).summary("a reader is %s behind", messages(behind[0].lag)).
		evidence("%s is %s behind. The stream keeps %s and takes %s.", behind[0].label, messages(behind[0].lag),
			human.Count(q.Ready.Value), perSecond(inflow))
	if len(behind) > 1 {
		d.evidence("%s lag in all.", human.Plural(len(behind), "reader"))
	}
	d.advice(
		"Unless it is replaying on purpose, make it faster, or partition the stream and run one reader for each part.")
	longer := table{}
	if q.MaxAge.Set() {
		longer["max-age"] = fmt.Sprintf("%ds", 2*int64(q.MaxAge.Value.Seconds()))
	}
	if q.MaxBytes.Set() {
		longer["max-length-bytes"] = 2 * q.MaxBytes.Value
	}
	if policy, ok := v.queuePolicy(q, longer); ok && len(longer) > 0 && q.Policies.OperatorName == "" {
		d.repair("buys it time by doubling the retention, which takes more disk", policy).Eases = true
	} else {
		v.fixByDescribing(d, q.Name)
	}
}
