package demo

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func applied(r *Running) (total int) {
	counts := r.Counts()
	for _, action := range emitterActions {
		total += counts["downstream applied: "+action]
	}
	return total
}

// withoutRelay sends only the opening burst, so that totals are exact.
func withoutRelay(s System) System {
	cast := s.cast
	s.cast = func(r *Running) []application {
		apps := slices.DeleteFunc(cast(r), func(a application) bool { return a.name == "outbox-relay" })
		return append(apps, publisher{
			name: "burst", burst: zothBurst, every: time.Hour, message: accessMessage,
		}.application(r))
	}
	return s
}

// burstOutcomes counts the opening events by what the emitter will make of them.
func burstOutcomes() (good, throttled, hopeless int) {
	for n := range zothBurst {
		m := accessMessage(n, diceFor(n))
		var event accessEvent
		switch err := json.Unmarshal(m.Body, &event); {
		case emitterActions[m.key] == "":
		case err != nil || strings.HasPrefix(event.ResourceID, deletedPrefix):
			hopeless++
		case event.TenantID == throttledTenant:
			throttled++
		default:
			good++
		}
	}
	return good, throttled, hopeless
}

func TestZothRetriesFiveTimesAndARedriveRescuesTheThrottled(t *testing.T) {
	t.Parallel()
	for _, s := range []System{zoth(time.Hour), zothHardened()} {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			v := brokertest.New(t)
			r := play(t, v, withoutRelay(s))
			good, throttled, hopeless := burstOutcomes()
			dead := v.Drain(emitterDLQ, throttled+hopeless)
			if got := r.Counts()["emitter retried"]; got != 5*len(dead) {
				t.Errorf("%d retries for %d dead letters, want five each", got, len(dead))
			}
			causes := map[string]bool{}
			for _, d := range dead {
				if retries(d) != 5 || death(d, emitterQueue)["reason"] != "rejected" ||
					emitterActions[d.RoutingKey] == "" {
					t.Errorf("a dead letter has key %q and headers %v", d.RoutingKey, d.Headers)
				}
				cause, _, _ := strings.Cut(d.Headers["x-last-error"].(string), ":")
				causes[cause] = true
			}
			if !causes["downstream 429"] || !causes["downstream 404"] || !causes["decode event"] {
				t.Errorf("causes: %v", causes)
			}

			for _, d := range dead {
				v.Publish(zothDLX, d.RoutingKey, message.FromDelivery(&d).Publishing) // back where it was
			}
			r.EndOutage()
			plan, result, err := redriveAll(t, v, emitterDLQ)
			if err != nil || result.Moved != len(dead) {
				t.Fatalf("moved %d of %d: %v\n%s", result.Moved, len(dead), err, plan)
			}
			waitCount(t, r, "emitter gave up", len(dead)+hopeless)
			v.WaitDepth(emitterDLQ, hopeless)
			brokertest.Eventually(t, "the throttled events are applied", func() bool {
				return applied(r) >= good+throttled
			})
			if got := applied(r); got != good+throttled {
				t.Errorf("the downstream applied %d events, want %d", got, good+throttled)
			}
		})
	}
}

func TestZothAppliesAnEventOnceDespiteACrash(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	r := play(t, v, withoutRelay(zoth(time.Hour)))
	good, throttled, hopeless := burstOutcomes()
	v.WaitDepth(emitterDLQ, throttled+hopeless)
	counts := r.Counts()
	if counts["emitter crashed"] != 1 || counts["emitter skipped a duplicate"] == 0 || applied(r) != good {
		t.Errorf("want one crash, a skipped redelivery and %d events applied: %v", good, counts)
	}
}

func TestZothsDeadLettersGoRoundTheRing(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("tap")
	play(t, v, withoutRelay(zoth(300*time.Millisecond)))
	v.Bind(zothDLX, "", "tap")
	takeUntil(t, v, "tap", func(d amqp.Delivery) bool {
		rejections, _ := death(d, emitterQueue)["count"].(int64)
		return rejections >= 3 && death(d, emitterDLQ)["reason"] == "expired"
	})
}

func TestOnlyHardenedZothReadsAlertsAndUnboundKeys(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	play(t, v, zoth(time.Hour))
	brokertest.Eventually(t, "alerts pile up", func() bool { return v.Depth(alertingQueue) > 10 })
	returns := v.Ch.NotifyReturn(make(chan amqp.Return, 1))
	brokertest.Must(t, v.Ch.Publish(zothExchange, "access.denied", true, false, amqp.Publishing{}))
	brokertest.Receive(t, returns)

	hardened := play(t, brokertest.New(t), zothHardened())
	waitCount(t, hardened, "alerting raised an alert", 10)
	waitCount(t, hardened, "audit logged an unbound key", 5)
}

func TestARestartLosesZothsMessagesButNotHardenedZoths(t *testing.T) {
	t.Parallel()
	n := brokertest.StartNode(t, node.Options{})
	park := func(s System) (*brokertest.Vhost, int) {
		v := brokertest.On(n).NewVhost(t)
		r := play(t, v, s)
		brokertest.Eventually(t, "there are dead letters", func() bool { return v.Depth(emitterDLQ) >= 10 })
		r.Stop()
		return v, v.Depth(emitterDLQ)
	}
	flawed, _ := park(zoth(time.Hour))
	hardened, parked := park(zothHardened())

	n.Shutdown()
	brokertest.Must(t, n.Boot(t.Context()))
	flawed.Reconnect()
	hardened.Reconnect()
	if got := flawed.Depth(emitterDLQ); got != 0 {
		t.Errorf("zoth kept %d transient dead letters", got)
	}
	if got := hardened.Depth(emitterDLQ); got < parked {
		t.Errorf("zoth-hardened kept %d of %d dead letters", got, parked)
	}
}
