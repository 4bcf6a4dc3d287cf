//go:build linux

package chaos

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

const (
	sourceQueue = "dlq"
	targetQueue = "work"
	importFile  = "letters.jsonl"

	// The letters first came through this exchange, with the target's name as their key.
	originExchange = "events"
	bystanderQueue = "bystander"
)

// place is where a message can be found afterwards.
type place string

const (
	source    place = "source"
	target    place = "target"
	backup    place = "backup"
	bystander place = "bystander"
	rescue    place = "rescue file"
)

// job is a command, on one type of queue.
type job struct {
	name      string
	queueType string
	args      []string
	steps     []step
	movesTo   place   // "" for a command that only looks
	filtered  bool    // it leaves every third message
	renews    bool    // the source's delivery limit is so low that what is given back must be renewed
	asks      bool    // it reads once for a plan, which is confirmed on a terminal, and again to run
	imports   bool    // its source is a file
	prelude   prelude // of a job that resumes or undoes a run
}

func (j job) String() string { return j.name + "," + j.queueType }

func (j job) selects(n int) bool { return j.movesTo != "" && (!j.filtered || n%3 != 0) }

func (j job) selected(count int) (selected int) {
	for n := range count {
		if j.selects(n) {
			selected++
		}
	}
	return selected
}

func (j job) onQuorum() bool { return j.queueType == "quorum" }

func (j job) sends() bool { return j.movesTo == target }

func (j job) publishes() bool { return j.movesTo == target || j.renews }

func (j job) moment(s step, message int) moment {
	if s != delivery && j.publishes() {
		return moment{step: s, message: message, passes: toBroker}
	}
	return moment{step: s, message: message, passes: fromBroker}
}

var everyStep = []step{delivery, publish, confirm, ack, ackAnswer}

// allJobs has each change once with --yes, and once confirmed at its prompt.
func allJobs() (all []job) {
	filtered := []string{"redrive", sourceQueue, "--filter", "json.n % 3 != 0"}
	changes := []job{
		{name: "redrive", args: []string{"redrive", sourceQueue}, steps: everyStep, movesTo: target},
		{name: "filtered-redrive", args: filtered, steps: everyStep, movesTo: target, filtered: true},
		{name: "drop", args: []string{"drop", sourceQueue}, steps: []step{delivery, ack, ackAnswer}, movesTo: backup},
		{name: "import", args: []string{"import", importFile, "--to-queue", targetQueue},
			steps:   []step{publish, confirm},
			movesTo: target, imports: true},
	}
	peek := []string{"peek", sourceQueue, "--limit", "100000"}
	add := func(j job, queueType string) {
		j.queueType = queueType
		if j.movesTo == "" {
			all = append(all, j)
			return
		}
		asking := j
		asking.name, asking.asks, asking.steps = "confirmed-"+j.name, true, append(slices.Clone(j.steps), prompt)
		j.args = append(slices.Clone(j.args), "--yes")
		all = append(all, j, asking)
	}
	for _, queueType := range brokertest.QueueTypes {
		for _, j := range changes {
			add(j, queueType)
		}
		for _, j := range []job{
			{name: "resume", args: []string{"resume", "--yes", "--rate", "1000000"}, prelude: interruptedAtOnce},
			{name: "undo", args: []string{"undo", "--yes"}, prelude: movedAside},
		} {
			j.queueType, j.steps, j.movesTo = queueType, everyStep, target
			all = append(all, j)
		}
		add(job{name: "peek", args: peek, steps: []step{delivery}}, queueType)
	}
	add(job{name: "renewing-peek", args: peek, steps: everyStep, renews: true}, "quorum")
	add(job{
		name: "renewing-redrive", args: filtered, steps: everyStep, movesTo: target, filtered: true, renews: true,
	}, "quorum")
	return all
}

func findJob(name string) job {
	for _, j := range allJobs() {
		if j.String() == name {
			return j
		}
	}
	panic("no job is called " + name)
}

func marker(n int) []byte { return fmt.Appendf(nil, `{"n":%d,`, n) }

// deadLetter is the nth message. It is published with its history, because the
// broker's own dead-lettering is not confirmed, and so may not survive a crash.
func deadLetter(n int) amqp.Publishing {
	return amqp.Publishing{
		MessageId: strconv.Itoa(n), DeliveryMode: amqp.Persistent, ContentType: "application/json",
		Body: fmt.Appendf(marker(n), `"text":%q}`, strings.Repeat("x", n%200)),
		Headers: amqp.Table{"x-death": []any{amqp.Table{
			"queue": targetQueue, "reason": "rejected", "count": int64(1), "time": time.Unix(1_700_000_000, 0),
			"exchange": originExchange, "routing-keys": []any{targetQueue},
		}}},
	}
}

// stored is the nth message as it reads from the source.
func stored(n int) message.Message {
	return message.Message{Publishing: deadLetter(n), Key: sourceQueue}
}

func idOf(n int) string { return stored(n).Fingerprint().String() }

func deadLetters(count int) []amqp.Publishing {
	letters := make([]amqp.Publishing, count)
	for n := range letters {
		letters[n] = deadLetter(n)
	}
	return letters
}
