//go:build linux

package chaos

import (
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// fault is something that goes wrong during a run.
type fault struct {
	name   string
	suits  func(job) bool // every job if nil
	steps  []step         // if nil, every step of the job but its prompt
	rounds int            // how often the full set tries it on each job
	// instant faults strike half of their runs in full flow, just after the moment.
	instant bool
	// silent faults end a run only through its --timeout.
	silent bool
	// capped faults need a length limit on the target.
	capped bool
	// meddles says that the fault is a change to the broker's settings.
	meddles bool

	// A fault has one of these: strike hits one run, and strikeNode all that are on a node.
	strike     func(*trial)
	strikeNode func(t *testing.T, victim *node.Node, trials []*trial)
}

var (
	sigkill = fault{name: "SIGKILL", rounds: 5, instant: true, strike: func(tr *trial) {
		tr.run.signal(syscall.SIGKILL)
		tr.run.wait()
	}}
	sigint = fault{name: "SIGINT", rounds: 4, instant: true, strike: func(tr *trial) { tr.run.signal(os.Interrupt) }}

	connectionsCut = fault{name: "connections-cut", rounds: 4, instant: true, strike: func(tr *trial) { tr.wire.cut() }}

	readCut    = cutOf("read", 6, func(j job) bool { return !j.imports })
	publishCut = cutOf("publish", 6, job.publishes)
	countCut   = cutOf("count", 1, func(j job) bool { return j.movesTo != "" })

	connectionsStalled = fault{name: "connections-stalled", rounds: 2, silent: true, strike: func(tr *trial) {
		for _, going := range pick(tr.dice, []direction{tr.at.going}, []direction{toBroker, fromBroker}) {
			tr.wire.stall(going)
		}
	}}

	// What was stalled arrives after bolthole has given up on it.
	connectionsLate = fault{
		name: "connections-late", rounds: 1, silent: true, strike: func(tr *trial) { tr.run.wait() },
	}

	targetDeleted = fault{name: "target-deleted", rounds: 3, suits: func(j job) bool { return j.sends() && !j.renews },
		steps: []step{publish, prompt}, strike: deleteTarget}

	targetFilled = fault{name: "target-filled", rounds: 3, suits: job.sends, steps: []step{publish, prompt},
		capped: true, strike: fillTarget}

	permissionRevoked = fault{name: "permission-revoked", rounds: 3, steps: []step{delivery, publish, prompt},
		strike: revokePermission}

	bindingAdded  = meddling("binding-added", addBinding)
	bindingGone   = meddling("binding-removed", removeBinding)
	policyChanged = meddling("policy-changed", changePolicy)

	diskFull = fault{name: "disk-full", rounds: 3, suits: func(j job) bool { return j.movesTo != "" || j.renews },
		instant: true, strike: fillDisk}

	brokerKilled = fault{name: "broker-killed", rounds: 3, instant: true, strikeNode: killNode}
	leaderKilled = fault{name: "leader-killed", rounds: 3, suits: job.onQuorum, instant: true, strikeNode: killNode}

	leaderFrozen = fault{name: "leader-frozen", rounds: 2, suits: job.onQuorum, strikeNode: freezeLeaders}

	memoryAlarm = fault{
		name: "memory-alarm", rounds: 2, suits: job.publishes, steps: []step{publish}, strikeNode: memory.strike,
	}
	diskAlarm = fault{
		name: "disk-alarm", rounds: 1, suits: job.publishes, steps: []step{publish}, strikeNode: disk.strike,
	}

	runFaults = []fault{
		sigkill, sigint, connectionsCut, readCut, publishCut, countCut, connectionsStalled, connectionsLate,
		targetDeleted, targetFilled, permissionRevoked, bindingAdded, bindingGone, policyChanged, diskFull,
	}
)

func cutOf(purpose string, rounds int, suits func(job) bool) fault {
	return fault{name: purpose + "-connection-cut", rounds: rounds, suits: suits, instant: true,
		strike: func(tr *trial) { tr.wire.sever(purpose) }}
}

func meddling(name string, strike func(*trial)) fault {
	return fault{name: name, rounds: 4, suits: job.sends, steps: []step{publish, prompt}, meddles: true, strike: strike}
}

func (f fault) jobs() []job {
	return slices.DeleteFunc(allJobs(), func(j job) bool { return f.suits != nil && !f.suits(j) })
}

func (f fault) stepsOf(j job) []step {
	return slices.DeleteFunc(slices.Clone(j.steps), func(s step) bool {
		return f.steps == nil && s == prompt || f.steps != nil && !slices.Contains(f.steps, s)
	})
}

func addBinding(tr *trial) {
	tr.v.Queue(bystanderQueue)
	tr.v.Bind(originExchange, targetQueue, bystanderQueue)
	tr.bystander = true
}

func removeBinding(tr *trial) {
	brokertest.Must(tr.t, tr.v.Ch.QueueUnbind(targetQueue, targetQueue, originExchange, nil))
}

// changePolicy limits the target. In mid-run it only refuses: a policy that discards
// would take what has arrived already, and that is lost by whoever set it.
func changePolicy(tr *trial) {
	policies := []rabbithole.PolicyDefinition{{"max-length": tr.count / 4, "overflow": "reject-publish"}}
	if tr.at.step == prompt && !tr.job.imports {
		policies = append(policies, rabbithole.PolicyDefinition{"max-length": tr.count / 4},
			rabbithole.PolicyDefinition{"max-length-bytes": 1000},
			rabbithole.PolicyDefinition{"message-ttl": 3_600_000})
	}
	tr.v.Policy(targetQueue, pick(tr.dice, policies...))
}

// deleteTarget first takes what has arrived, as a consumer would: what a
// deleted queue held is lost by whoever deleted it.
func deleteTarget(tr *trial) {
	tr.v.WaitDepth(targetQueue, int(tr.wire.published.Load()))
	tr.collectQueue(target, targetQueue)
	_, err := tr.v.Ch.QueueDelete(targetQueue, false, false, false)
	brokertest.Must(tr.t, err)
	tr.targetGone = true
}

// fillTarget publishes another application's messages until the queue refuses one.
func fillTarget(tr *trial) {
	for accepted := true; accepted; {
		var last *amqp.DeferredConfirmation
		for range 200 {
			var err error
			last, err = tr.v.Ch.PublishWithDeferredConfirm("", targetQueue, false, false,
				amqp.Publishing{MessageId: filler})
			brokertest.Must(tr.t, err)
		}
		accepted = last.Wait()
	}
}

func revokePermission(tr *trial) {
	left := pick(tr.dice, rabbithole.Permissions{}, rabbithole.Permissions{Read: ".*"},
		rabbithole.Permissions{Write: ".*"})
	tr.v.Did(tr.v.Admin.UpdatePermissionsIn(tr.v.Name, tr.user, left))
	if tr.at.step != prompt {
		// A channel remembers its permissions until it has been idle for a second or two. Nothing shows when.
		time.Sleep(2500 * time.Millisecond)
	}
}

// fillDisk lets no file of the run grow past a few more bytes.
func fillDisk(tr *trial) {
	var size uint64
	if files := slices.Concat(tr.stateFiles("backups"), tr.stateFiles("runs")); len(files) > 0 && tr.dice.IntN(3) > 0 {
		if info, err := os.Stat(files[0]); err == nil {
			size = uint64(info.Size()) + tr.dice.Uint64N(2000)
		}
	}
	tr.run.limitFiles(size)
}

// saveQueues returns once a node's new quorum queues would survive a crash. Ra keeps its directory of
// queues and their metadata in DETS tables that it saves on timers, and a queue that is killed before
// that does not come back. No message is in those tables, so this saves none that a crash would lose.
func saveQueues(t *testing.T, n *node.Node) {
	ctl(t, n, "eval", "[ok = dets:sync(Table) || Table <- dets:all()].")
}

// killNode needs saveQueues first, before the runs start: a pause here would let them finish.
func killNode(t *testing.T, victim *node.Node, trials []*trial) {
	victim.Kill()
	for _, tr := range trials {
		tr.wire.open()
	}
	defer func() { brokertest.Must(t, victim.Boot(t.Context())) }()
	for _, tr := range trials {
		tr.run.wait()
	}
}

// freezeLeaders keeps the quorum queues from answering for a while, as an
// election or a slow disk does. The broker then says that they are empty.
func freezeLeaders(t *testing.T, victim *node.Node, trials []*trial) {
	ctl(t, victim, "eval",
		`Leaders = [P || Q <- rabbit_amqqueue:list(), {Name, _} <- [amqqueue:get_pid(Q)], P <- [whereis(Name)], is_pid(P)],
		lists:foreach(fun sys:suspend/1, Leaders), [timer:apply_after(3000, sys, resume, [P]) || P <- Leaders].`)
	for _, tr := range trials {
		tr.wire.open()
	}
}

// alarm is a rabbitmqctl command with a value that no machine can meet, and RabbitMQ's default.
type alarm struct{ command, raised, cleared string }

var (
	memory = alarm{"set_vm_memory_high_watermark", "0.000001", "0.6"}
	disk   = alarm{"set_disk_free_limit", "1000000GB", "50MB"}
)

func (a alarm) raise(t *testing.T, n *node.Node) (lift func()) {
	admin := brokertest.On(n).NewVhost(t).Admin
	ctl(t, n, a.command, a.raised)
	return func() {
		ctl(t, n, a.command, a.cleared)
		// The API reports the watermark seconds late, and the next read on this node would go by the old one.
		brokertest.Eventually(t, "memory to spare is reported", func() bool {
			nodes, err := admin.ListNodes()
			brokertest.Must(t, err)
			return nodes[0].MemUsed < nodes[0].MemLimit
		})
	}
}

// strike has half of the operators lose patience, and the others sit the alarm out.
func (a alarm) strike(t *testing.T, victim *node.Node, trials []*trial) {
	defer a.raise(t, victim)()
	for _, tr := range trials {
		tr.wire.open()
	}
	var impatient []*trial
	for _, tr := range trials {
		if !awaitEither(tr.wire.blocked, tr.run.ended) {
			t.Fatalf("the alarm did not block %s", tr.run)
		}
		if tr.dice.IntN(2) == 0 {
			tr.run.signal(os.Interrupt)
			impatient = append(impatient, tr)
		}
	}
	for _, tr := range impatient {
		tr.run.wait()
	}
}
