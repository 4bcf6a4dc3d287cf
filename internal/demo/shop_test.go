package demo

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/redrive"
)

func TestShopHasTwoCausesAndARedriveEndsThem(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	r := play(t, v, shop())
	timeouts, badAmounts := (databaseUp-databaseDown)*databaseUsers, 0
	for n := range shopBurst {
		if strings.Contains(string(shopMessage(n, diceFor(n), time.Now()).Body), `"version":"7.1"`) {
			badAmounts += len(shopServices)
		}
	}
	brokertest.Eventually(t, "the services have worked through the opening burst", func() bool {
		parked := 0
		for _, name := range shopServices {
			if v.Depth(name) > 0 {
				return false
			}
			parked += v.Depth(name + errorSuffix)
		}
		return parked >= timeouts+badAmounts
	})
	r.EndOutage()

	got, err := inspect.Triage(t.Context(), v.Client(), inspect.Scope{Dead: true}, inspect.Request{})
	brokertest.Must(t, err)
	if len(got.Queues) != 12 || len(got.Causes) != 2 {
		t.Fatalf("%d queues, and the causes %+v", len(got.Queues), got.Causes)
	}
	amounts, database := got.Causes[0], got.Causes[1]
	if len(amounts.Origins) != 12 || len(amounts.Common) != 1 ||
		fmt.Sprint(amounts.Common[0].Field, "=", amounts.Common[0].Value) != "json.client.version=7.1" {
		t.Errorf("the first cause: %+v", amounts)
	}
	if database.Count != timeouts || len(database.Origins) != databaseUsers || len(database.Common) != 0 ||
		!database.Last.Value.Before(amounts.First.Value) {
		t.Errorf("the second cause: %+v", database)
	}

	result, err := redrive.Run(t.Context(), v.Client(), redrive.Request{Scope: inspect.Scope{Dead: true}}, nil, nil)
	brokertest.Must(t, err)
	if least := timeouts + badAmounts; result.Moved < least {
		t.Fatalf("moved %d, want at least %d", result.Moved, least)
	}
	waitCount(t, r, "a service took a redriven order", result.Moved)
}
