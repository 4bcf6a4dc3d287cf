//go:build linux

package chaos

import (
	"bytes"
	"os"
	"slices"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestAPeekKilledMidwayLosesNothing(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]rabbithole.PolicyDefinition{
		"default-limit": nil, "limit-1": {"delivery-limit": 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := staged(t, sigkill.name, "peek,quorum", 200, delivery, 100)
			if limit != nil {
				tr.v.Policy(sourceQueue, limit)
				brokertest.Eventually(t, "the policy applies", func() bool {
					q, err := tr.v.Admin.GetQueue(tr.v.Name, sourceQueue)
					return err == nil && q.Policy != ""
				})
			}
			tr.start(brokertest.Patience)
			tr.mustArrive()
			sigkill.strike(tr)
			tr.wire.open()
			tr.v.WaitDepth(sourceQueue, tr.count)
			if limit != nil { // the messages have no return left
				tr.command("peek", sourceQueue).start().exits(exitRefused).says("no return left", "--lift-limit")
				tr.command("peek", sourceQueue, "--lift-limit").start().exits(exitDone)
			}
			for range 3 {
				tr.command("peek", sourceQueue).start().exits(exitDone)
			}
			tr.verify()
			tr.requireOrder()
		})
	}
}

func TestACutInsideALargeBodyLeavesItInItsQueue(t *testing.T) {
	t.Parallel()
	const middle = 7
	half := bytes.Repeat([]byte("x"), 5<<20)
	large := deadLetter(middle)
	large.Body = slices.Concat(half, marker(middle), half)
	for _, queueType := range brokertest.QueueTypes {
		for _, args := range [][]string{{"peek"}, {"export"}, {"redrive", "--yes"}} {
			t.Run(args[0]+","+queueType, func(t *testing.T) {
				t.Parallel()
				tr := staged(t, connectionsCut.name, "peek,"+queueType, 0, delivery, middle)
				tr.v.Publish("", sourceQueue, large, deadLetter(0))
				tr.run = tr.command(append(args, sourceQueue)...).start()
				tr.mustArrive()
				tr.wire.cut()
				tr.wire.open()
				tr.run.exits(exitFailed).says("lost the connection")
				if !slices.ContainsFunc(tr.v.Drain(sourceQueue, 2), func(d amqp.Delivery) bool {
					return bytes.Equal(d.Body, large.Body)
				}) {
					t.Error("the large message is damaged")
				}
			})
		}
	}
}

func TestAnExportToAFullDiskFailsAndChangesNothing(t *testing.T) {
	t.Parallel()
	tr := staged(t, diskFull.name, "renewing-peek,quorum", 300, delivery, 0)
	tr.wire.open()
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	brokertest.Must(t, err)
	defer full.Close()
	tr.run = tr.command("export", sourceQueue)
	tr.run.cmd.Stdout = full
	tr.run.start().exits(exitFailed).says("no space left")
	tr.verify()
	tr.requireOrder()
}

func TestADropStopsWhereItsBackupDoes(t *testing.T) {
	t.Parallel()
	tr := staged(t, diskFull.name, "drop,classic", 2500, delivery, 0)
	tr.start(brokertest.Patience)
	tr.mustArrive()
	tr.run.limitFiles(400_000) // room for some of them
	tr.wire.open()
	tr.run.exits(exitPartial).says("file too large")
	if r := tr.verify(); r.Moved == 0 || r.InDoubt > 0 {
		t.Errorf("want some dropped and none in doubt: %s", tr)
	}
}
