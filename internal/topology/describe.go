package topology

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// SettingRow is one effective setting of a queue.
type SettingRow struct {
	Name   string      `json:"name"`  // as a policy spells it
	Value  string      `json:"-"`     // for people
	Raw    any         `json:"value"` // durations in milliseconds; nil for none or unknown
	Known  bool        `json:"known"`
	Source string      `json:"-"` // for people: "policy orders"
	From   mgmt.Source `json:"source"`
	Policy string      `json:"policy"`
}

// SettingRows lists the settings that are in effect for a queue, and the ones
// whose absence loses messages or fills a disk.
func SettingRows(q mgmt.Queue, version broker.Version) []SettingRow {
	s, r := q.Settings(version), &settingRows{policies: q.Policies}
	text := func(s string) string { return cmp.Or(s, `""`) }
	if q.Type == mgmt.Stream {
		r.always("max-age", addSetting(r, "max-age", s.MaxAge, exactly), s.PoliciesKnown)
		r.always("max-length-bytes", addSetting(r, "max-length-bytes", s.MaxBytes, human.Bytes), s.PoliciesKnown)
		addSetting(r, "stream-max-segment-size-bytes", s.SegmentBytes, human.Bytes)
		return r.rows
	}
	exchange := func(name string) string { return ExchangeNode(name).Label() }
	r.always("dead-letter-exchange", addSetting(r, "dead-letter-exchange", s.DeadLetterExchange, exchange),
		s.PoliciesKnown)
	addSetting(r, "dead-letter-routing-key", s.DeadLetterKey, text)
	addSetting(r, "dead-letter-strategy", s.DeadLetterStrategy, text)
	if q.Type == mgmt.Quorum {
		limit := human.Count[int64]
		if !s.DeliveryLimitKnown {
			limit = func(n int64) string { return human.Count(n) + " or less" }
		}
		r.always("delivery-limit", addSetting(r, "delivery-limit", s.DeliveryLimit, limit), s.DeliveryLimitKnown)
		r.rows[len(r.rows)-1].Known = s.DeliveryLimitKnown
	}
	addSetting(r, "message-ttl", s.MessageTTL, exactly)
	addSetting(r, "max-length", s.MaxLength, human.Count)
	addSetting(r, "max-length-bytes", s.MaxBytes, human.Bytes)
	if s.MaxLength.Set() || s.MaxBytes.Set() {
		addSetting(r, "overflow", s.Overflow, text)
	}
	addSetting(r, "expires", s.Expires, exactly)
	addSetting(r, "consumer-timeout", s.ConsumerTimeout, exactly)
	addSetting(r, "max-priority", s.MaxPriority, human.Count)
	addSetting(r, "single-active-consumer", s.SingleActiveConsumer, func(bool) string { return "yes" })
	addSetting(r, "ha-mode", s.Mirroring, text)
	return r.rows
}

type settingRows struct {
	policies mgmt.Policies
	rows     []SettingRow
}

// addSetting adds a row for a setting if it is set, and reports whether it was.
func addSetting[T any](r *settingRows, name string, s mgmt.Setting[T], write func(T) string) bool {
	if !s.Set() {
		return false
	}
	row := SettingRow{Name: name, Value: write(s.Value), Raw: s.Value, Known: true, From: s.Source}
	if d, ok := row.Raw.(time.Duration); ok {
		row.Raw = d.Milliseconds()
	}
	switch s.Source {
	case mgmt.FromPolicy:
		row.Policy = r.policies.Name
	case mgmt.FromOperatorPolicy:
		row.Policy = r.policies.OperatorName
	}
	row.Source = strings.TrimSpace(string(s.Source) + " " + row.Policy)
	r.rows = append(r.rows, row)
	return true
}

// always gives a setting that is not set a row all the same.
func (r *settingRows) always(name string, set, known bool) {
	switch {
	case set:
	case known:
		r.rows = append(r.rows, SettingRow{Name: name, Value: "none", Known: true})
	default:
		r.rows = append(r.rows, SettingRow{Name: name, Value: "unknown"})
	}
}

// exactly writes a setting's duration without rounding: "2 min 30 s".
func exactly(d time.Duration) string {
	var parts []string
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "min"}, {time.Second, "s"}, {time.Millisecond, "ms"}} {
		if d >= unit.size {
			parts = append(parts, human.Count(int64(d/unit.size))+" "+unit.name)
			d %= unit.size
		}
	}
	return cmp.Or(strings.Join(parts, " "), "0 s")
}

// EmptyIn says when a queue's ready messages will be gone at the present pace:
// a duration, "never", "?" if that is unknown, or "" if there is nothing to wait for.
func EmptyIn(q mgmt.Queue) string {
	switch {
	case q.Type == mgmt.Stream || q.Ready.Known && q.Ready.Value == 0:
		return ""
	case !q.Ready.Known || !q.Growth.Known:
		return "?"
	case q.Growth.Value >= 0:
		return "never"
	}
	seconds := min(float64(q.Ready.Value)/-q.Growth.Value, math.MaxInt32)
	return human.Duration(time.Duration(math.Ceil(seconds)) * time.Second)
}

// Rate writes a figure a second, with a decimal only where that matters.
func Rate(perSecond float64) string {
	if tenths := math.Round(perSecond * 10); math.Abs(tenths) < 100 && math.Mod(tenths, 10) != 0 {
		return fmt.Sprintf("%.1f", tenths/10)
	}
	return human.Count(int64(math.Round(perSecond)))
}

// Replica is one member of a quorum queue or a stream.
type Replica struct {
	Node   string        `json:"node"`
	Leader bool          `json:"leader"`
	Online opt.Opt[bool] `json:"online"`
}

// Replicas lists a queue's members in order of name; nil if it has none, or the broker does not say.
func Replicas(q mgmt.Queue) (replicas []Replica) {
	for _, node := range slices.Sorted(slices.Values(q.Members)) {
		online := opt.Opt[bool]{Value: slices.Contains(q.Online, node), Known: q.Online != nil}
		replicas = append(replicas, Replica{node, node == q.Leader, online})
	}
	return replicas
}

// Trouble names what keeps a queue from serving, or soon may; "" if nothing is known to.
func Trouble(q mgmt.Queue) string {
	switch {
	case q.Online != nil && len(q.Online) < len(q.Members) && q.Down():
		return fmt.Sprintf("down, %d of %d online", len(q.Online), len(q.Members))
	case q.Online != nil && len(q.Online) < len(q.Members):
		return fmt.Sprintf("%d of %d online", len(q.Online), len(q.Members))
	case q.Down():
		return q.State
	}
	return ""
}
