//go:build linux

package chaos

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// trial is one job that meets one fault, in a vhost of its own.
type trial struct {
	operator
	job   job
	fault fault
	dice  *rand.Rand
	count int // of dead letters
	at    moment

	v    *brokertest.Vhost
	user string
	wire *wire
	run  *process

	earlier string         // the run of its prelude
	ids     map[int]string // of the letters, if a prelude has changed them

	census     census
	order      []int // of the source
	targetGone bool
	bystander  bool // another queue has been bound beside the target
	replicated bool
	viaHome    bool // bolthole connects to the node that leads its queues
}

// newTrial has dice choose the size and the moment.
func newTrial(t *testing.T, home, door *node.Node, j job, f fault, dice *rand.Rand, replicated bool) *trial {
	// The larger sizes take several batches and windows.
	tr := &trial{job: j, fault: f, dice: dice, replicated: replicated, count: pick(dice, 30, 400, 2500, 4500)}
	if f.meddles {
		tr.count = pick(dice, 30, 400)
	}
	tr.chooseMoment()
	return tr.prepare(t, home, door)
}

// staged is a trial whose size and moment a test chooses, as it does the fault.
func staged(t *testing.T, faultName, jobName string, count int, s step, message int) *trial {
	j := findJob(jobName)
	tr := &trial{job: j, fault: fault{name: faultName}, count: count, at: j.moment(s, message)}
	return tr.prepare(t, ownNode(t), ownNode(t))
}

// pace has a run last a few seconds if the broker is to change under it, so that it looks again on its way.
func (tr *trial) pace() []string {
	if !tr.fault.meddles || tr.at.step == prompt {
		return nil
	}
	return []string{"--rate", strconv.Itoa(tr.count / 3)}
}

func (tr *trial) chooseMoment() {
	steps := tr.fault.stepsOf(tr.job)
	n := tr.dice.IntN(tr.count)
	if tr.job.filtered && !tr.job.selects(n) {
		n = max(n-1, 1)
	}
	tr.at = tr.job.moment(pick(tr.dice, steps...), n)
}

// prepare declares the queues on home, and has bolthole connect to door.
func (tr *trial) prepare(t *testing.T, home, door *node.Node) *trial {
	tr.v, tr.census, tr.viaHome = brokertest.On(home).NewVhost(t), census{}, home == door
	login := tr.v.User(rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"}, "policymaker", "monitoring")
	tr.user = login.User
	if tr.job.renews && tr.v.AtLeast(4, 3) && tr.job.movesTo == "" {
		tr.at = job{}.moment(delivery, tr.at.message) // nothing is renewed there, so it has no other step
	}
	tr.wire = newWire(t, door.AMQPPort, tr.at)
	urlOf := func(host string) string {
		return fmt.Sprintf("amqp://%s:%s@%s/%s", login.User, login.Password, host, tr.v.Name)
	}
	tr.operator = newOperator(t, "BOLTHOLE_API="+door.API(), "BOLTHOLE_URL="+urlOf(tr.wire.proxy.Listen))

	args := map[string]amqp.Table{sourceQueue: {}, targetQueue: {}}
	if tr.job.renews {
		limit := 1 + tr.count%4
		if tr.job.movesTo == "" { // it reads once, which leaves returns to spare under any higher limit
			limit = 1
		}
		if tr.replicated { // where a limit of 1 is refused
			limit = max(limit, 2)
		}
		args[sourceQueue]["x-delivery-limit"] = limit
	}
	if tr.fault.capped {
		args[targetQueue]["x-max-length"], args[targetQueue]["x-overflow"] = tr.count+100, "reject-publish"
	}
	if tr.fault.meddles && tr.at.step != prompt {
		// Unless a classic queue already refuses, even a policy that refuses makes it drop its head.
		args[targetQueue]["x-overflow"] = "reject-publish"
	}
	for queue, extra := range args {
		tr.v.Queue(queue, brokertest.Type(tr.job.queueType), extra)
	}
	tr.v.Exchange(originExchange, "direct", nil)
	tr.v.Bind(originExchange, targetQueue, targetQueue)
	switch {
	case tr.job.imports:
		tr.writeImportFile()
	case tr.job.prelude != nil:
		tr.playPrelude([]string{"--api", door.API()}, urlOf(fmt.Sprint("127.0.0.1:", door.AMQPPort)),
			urlOf(tr.wire.proxy.Listen))
	default:
		tr.v.Publish("", sourceQueue, deadLetters(tr.count)...)
	}
	return tr
}

func (tr *trial) writeImportFile() {
	file, err := os.Create(filepath.Join(tr.home, importFile))
	brokertest.Must(tr.t, err)
	w := message.NewWriter(file)
	for n := range tr.count {
		brokertest.Must(tr.t, w.Write(stored(n)))
	}
	brokertest.Must(tr.t, file.Close())
}

func (tr *trial) start(timeout time.Duration, flags ...string) {
	tr.run = tr.command(slices.Concat(tr.job.args, []string{"-o", "json", "--timeout", timeout.String()}, flags)...)
	if tr.job.asks {
		tr.run.onTerminal()
	}
	tr.run.start()
	if tr.job.asks && tr.at.step != prompt {
		tr.sayYes()
	}
}

func (tr *trial) sayYes() { tr.run.typeLine(tr.job.selected(tr.count)) }

// letGo ends the hold on the run.
func (tr *trial) letGo() {
	tr.wire.open()
	if tr.at.step == prompt {
		tr.sayYes()
	}
}

// arrives waits until the run is held at its moment, and reports whether it got there.
func (tr *trial) arrives() bool {
	if tr.at.step == prompt {
		return tr.run.prompts()
	}
	awaitEither(tr.wire.reached, tr.run.ended)
	return tr.wire.reached.happened() && !tr.run.ended.happened()
}

func (tr *trial) mustArrive() {
	tr.t.Helper()
	if !tr.arrives() {
		tr.t.Fatalf("it never came to the moment: %s", tr)
	}
}

// letFlow releases the runs, for half of the instant faults, and lets them go a little further.
func letFlow(f fault, dice *rand.Rand, trials ...*trial) {
	if f.instant && dice.IntN(2) == 0 {
		for _, tr := range trials {
			tr.wire.released.happen()
		}
		time.Sleep(time.Duration(dice.IntN(30_000)) * time.Microsecond)
	}
}

func (tr *trial) String() string {
	return fmt.Sprintf("%s=%d: %d messages, %s at %s\n%s", seedEnv, seed, tr.count, tr.fault.name, tr.at, tr.run)
}

// tryFault runs one trial of a fault that hits a single run.
func tryFault(t *testing.T, n *node.Node, j job, f fault) {
	timeout := brokertest.Patience
	if f.silent {
		timeout = 2 * time.Second
	}
	for ; ; timeout *= 2 {
		tr := newTrial(t, n, n, j, f, diceFor(t.Name()), false)
		tr.start(timeout, tr.pace()...)
		if timeout < brokertest.Patience/4 && !tr.arrives() {
			continue // a busy machine made it time out by itself
		}
		tr.mustArrive()
		letFlow(f, tr.dice, tr)
		f.strike(tr)
		tr.letGo()
		tr.verify()
		return
	}
}

// tryNodeFault holds a run of each job at its moment, then breaks the node that
// leads their queues. Each run connects to one of the doors.
func tryNodeFault(t *testing.T, victim *node.Node, doors []*node.Node, jobs []job, f fault) {
	var trials []*trial
	for _, j := range jobs {
		dice := diceFor(t.Name() + j.String())
		trials = append(trials, newTrial(t, victim, pick(dice, doors...), j, f, dice, len(doors) > 1))
	}
	for _, tr := range trials {
		if tr.replicated {
			tr.awaitMembers(victim, len(doors))
		}
	}
	saveQueues(t, victim)
	for _, tr := range trials {
		tr.start(brokertest.Patience / 2)
	}
	for _, tr := range trials {
		tr.mustArrive()
	}
	letFlow(f, diceFor(t.Name()), trials...)
	f.strikeNode(t, victim, trials)
	for _, tr := range trials {
		t.Run(tr.job.String(), func(t *testing.T) {
			tr.t, tr.run.t = t, t
			tr.verify()
		})
	}
}
