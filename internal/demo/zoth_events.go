package demo

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const (
	zothBurst       = 160
	throttledTenant = "acme"
	deletedPrefix   = "repo-legacy-"
)

type accessEvent struct {
	EventID    string    `json:"event_id,omitempty"`
	RequestID  string    `json:"request_id"`
	TenantID   string    `json:"tenant_id"`
	UserID     string    `json:"user_id"`
	ResourceID string    `json:"resource_id"`
	Action     string    `json:"action"`
	Timestamp  time.Time `json:"timestamp"`
}

// accessMessage is the nth row of zoth's outbox. Only the opening burst has
// events that can never succeed, so a cleared DLQ stays empty after the outage.
func accessMessage(n int, dice *rand.Rand) outgoing {
	key := pick(dice, "access.granted", "access.granted", "access.granted", "access.granted", "access.revoked",
		"access.revoked", "access.expired", "access.denied", "alert.suspicious", "drift.detected")
	event := accessEvent{
		RequestID:  randomID(dice, "req"),
		TenantID:   pick(dice, throttledTenant, "globex", "initech", "umbrella"),
		UserID:     fmt.Sprintf("user-%d", 1000+dice.IntN(9000)),
		ResourceID: fmt.Sprintf("repo-%d", 100+dice.IntN(900)),
		Timestamp:  time.Now().UTC().Truncate(time.Second),
	}
	if dice.IntN(10) > 0 {
		event.EventID = randomID(dice, "evt")
	}
	deleted, malformed := n < zothBurst && n%25 == 7, n < zothBurst && n%40 == 11
	if deleted || malformed {
		key, event.TenantID = "access.granted", "globex"
	}
	if deleted {
		event.ResourceID = fmt.Sprint(deletedPrefix, n)
	}
	_, event.Action, _ = strings.Cut(key, ".")
	m := jsonMessage(zothExchange, key, event.EventID, event)
	if malformed {
		m.Body = m.Body[:len(m.Body)/2]
	}
	return m
}
