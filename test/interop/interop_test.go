//go:build interop

// Package interop runs real frameworks against the bolthole binary; start it with interop/run.
//
// Each application consumes the queue "orders" at AMQP_URL and retries twice
// before it parks a message. With PUBLISH=true it first publishes orders 101 to 103.
// With HANDLER=broken it fails them all. With HANDLER=flaky
// it fails each order once and then prints "handled N", so it succeeds only if
// a redrive gave back the retries.
package interop

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestMain(m *testing.M) { brokertest.Main(m) }

type application struct {
	framework string
	command   string
	parkedIn  string
	err       string // of order 101
	exchange  string // if set, a second queue subscribes there with the key before the redrive
	key       string
	// restoringMatters says that a --verbatim redrive is parked again.
	restoringMatters bool
	warning          string // that a second failure loses the message
}

var applications = map[string]application{
	"Watermill/queue": {
		framework: "Watermill", command: "interop-watermill queue", parkedIn: "poison",
		err: "card declined for order 101",
	},
	"Watermill/pubsub": {
		framework: "Watermill", command: "interop-watermill pubsub", parkedIn: "poison",
		err: "card declined for order 101",
	},
	"Rascal/nack": {
		framework: "Rascal", command: "node rascal/app.js nack", parkedIn: "parked",
		err:      "EDECLINED: card declined for order 101",
		exchange: "shop", key: "order.placed", restoringMatters: true,
	},
	"Rascal/forward": {
		framework: "Rascal", command: "node rascal/app.js forward", parkedIn: "parked",
		err:      "EDECLINED: card declined for order 101",
		exchange: "shop", key: "order.placed", restoringMatters: true,
	},
	"Celery/classic": {
		framework: "Celery", command: "python celery/app.py classic", parkedIn: "parked",
		err:      "task shop.charge (no error recorded)",
		exchange: "shop", key: "order.placed", restoringMatters: true,
	},
	"Celery/quorum": {
		framework: "Celery", command: "python celery/app.py quorum", parkedIn: "parked",
		err:              "task shop.charge (no error recorded)",
		restoringMatters: true,
	},
	"Symfony/json": {
		framework: "Symfony Messenger", command: "php symfony/app.php json", parkedIn: "failed",
		err:      "DomainException: card declined for order 101",
		exchange: "orders",
	},
	"Symfony/php": {
		framework: "Symfony Messenger", command: "php symfony/app.php php", parkedIn: "failed",
		err:      "DomainException: card declined for order 101",
		exchange: "orders", warning: "Symfony may discard it on a second failure",
	},
}

func TestRedriveReachesTheFixedHandler(t *testing.T) {
	for name, app := range applications {
		t.Run(name, func(t *testing.T) {
			s := park(t, app)
			var errs []string
			for _, m := range s.peek().Messages {
				errs = append(errs, m.Error)
				if m.Origin != "orders" || m.Framework != app.framework {
					t.Errorf("parked by %q from %q, want %s and orders", m.Framework, m.Origin, app.framework)
				}
			}
			if !slices.Contains(errs, app.err) {
				t.Errorf("the errors are %q, want one to be %q", errs, app.err)
			}
			if groups := s.peek("--group-by", "error").Groups; len(groups) != 1 {
				t.Errorf("one cause is in the groups %+v", groups)
			}

			s.Queue("audit")
			if app.exchange != "" {
				s.Bind(app.exchange, app.key, "audit")
			}
			s.bolthole(0, "redrive", app.parkedIn, "--yes")
			s.WaitDepth("orders", 3)
			if n := s.Depth("audit"); n != 0 {
				t.Errorf("a queue that did not fail gained %d messages", n)
			}
			s.handlesAll()
		})
	}
}

// The whole round: fail, redrive, fail again, redrive, succeed.
func TestSecondFailureIsParkedAgainOrWasSaved(t *testing.T) {
	for name, app := range applications {
		t.Run(name, func(t *testing.T) {
			s := park(t, app)
			s.Queue("audit")
			if app.exchange != "" {
				s.Bind(app.exchange, app.key, "audit")
			}
			stdout, said := s.bolthole(0, "redrive", app.parkedIn, "--yes", "-o", "json")
			var run struct{ Backup string }
			brokertest.Must(t, json.Unmarshal(stdout, &run))
			if !strings.Contains(said, app.warning) || strings.Contains(said, "second failure") != (app.warning != "") {
				t.Errorf("want the warning %q in:\n%s", app.warning, said)
			}

			s.WaitDepth("orders", 3)
			worker := s.start("broken", false)
			if app.warning != "" {
				brokertest.Eventually(t, "all three are given up", func() bool {
					return strings.Count(worker.output(), "gave up") == 3
				})
				s.WaitDepth(app.parkedIn, 0)
				s.bolthole(0, "import", run.Backup, "--to-queue", app.parkedIn, "--yes")
			}
			s.WaitDepth(app.parkedIn, 3)
			s.stop(worker)
			for _, m := range s.peek().Messages {
				if m.Origin != "orders" || m.Framework != app.framework {
					t.Errorf("parked again by %q from %q", m.Framework, m.Origin)
				}
			}

			s.bolthole(0, "redrive", app.parkedIn, "--yes")
			s.handlesAll()
			if n := s.Depth("audit"); n != 0 {
				t.Errorf("a queue that did not fail gained %d messages", n)
			}
		})
	}
}

func TestPeekWarnsThatSymfonyMayDropWhatItsFailureTransportRedelivers(t *testing.T) {
	s := park(t, applications["Symfony/json"])
	if _, said := s.bolthole(0, "peek", "failed"); !strings.Contains(said, "counts a redelivery as a failed attempt") {
		t.Errorf("there is no caution:\n%s", said)
	}
	s.app.command += " failed"
	worker := s.start("flaky", false)
	brokertest.Eventually(t, "all three are given up as redelivered", func() bool {
		return strings.Count(worker.output(), "gave up: Redelivered message") == 3
	})
	s.WaitDepth("failed", 0)
}

// Without this, the first test could pass on a restore that did nothing.
func TestVerbatimRedriveIsParkedAgain(t *testing.T) {
	for name, app := range applications {
		if !app.restoringMatters {
			continue
		}
		t.Run(name, func(t *testing.T) {
			s := park(t, app)
			s.bolthole(0, "redrive", app.parkedIn, "--yes", "--verbatim")
			s.WaitDepth(app.parkedIn, 0)
			worker := s.start("flaky", false)
			s.WaitDepth(app.parkedIn, 3)
			if output := s.stop(worker); strings.Contains(output, "handled") {
				t.Errorf("the handler succeeded:\n%s", output)
			}
			s.bolthole(0, "redrive", app.parkedIn, "--yes")
			s.handlesAll()
		})
	}
}

func TestWatermillTopicWithTwoSubscribersNeedsATarget(t *testing.T) {
	s := park(t, applications["Watermill/pubsub"])
	s.Queue("audit")
	s.Bind("shop", "", "audit")
	if _, said := s.bolthole(4, "redrive", "poison", "--yes"); !strings.Contains(said,
		"reaches several: audit, orders") {
		t.Errorf("the reason is not given:\n%s", said)
	}
	s.WaitDepth("poison", 3)
	s.bolthole(0, "redrive", "poison", "--yes", "--to-queue", "orders")
	s.handlesAll()
}
