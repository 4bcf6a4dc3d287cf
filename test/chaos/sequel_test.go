//go:build linux

package chaos

import (
	"os"
	"slices"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// A prelude makes the run that a job resumes or undoes, and leaves the letters in the source. Its commands are given
// flags that lead past the wire.
type prelude func(tr *trial, direct []string)

// interruptedAtOnce is a redrive that has moved one message, which is not among the letters.
func interruptedAtOnce(tr *trial, direct []string) {
	first := deadLetter(0)
	first.MessageId, first.Body = filler, nil
	tr.v.Publish("", sourceQueue, append([]amqp.Publishing{first}, deadLetters(tr.count)...)...)
	run := tr.command(append([]string{"redrive", sourceQueue, "--yes", "--rate", "0.001"}, direct...)...).start()
	tr.v.WaitDepth(targetQueue, 1)
	run.signal(os.Interrupt)
	run.exits(exitInterrupted)
	tr.v.Drain(targetQueue, 1)
}

// movedAside is a redrive that has taken the letters from the target to the source.
func movedAside(tr *trial, direct []string) {
	tr.v.Publish("", targetQueue, deadLetters(tr.count)...)
	tr.command(append([]string{"redrive", targetQueue, "--to-queue", sourceQueue, "--yes"}, direct...)...).
		start().exits(exitDone)
	tr.v.WaitDepth(sourceQueue, tr.count)
	export := tr.command(append([]string{"export", sourceQueue}, direct...)...).start().exits(exitDone)
	tr.ids = map[int]string{}
	brokertest.Must(tr.t, message.ReadAll(strings.NewReader(export.stdout.String()), func(r message.Record) error {
		n, err := strconv.Atoi(r.MessageId)
		tr.ids[n] = r.Fingerprint().String()
		return err
	}))
}

// playPrelude makes the job name the earlier run, and reach the broker through the wire.
func (tr *trial) playPrelude(flags []string, direct, wired string) {
	tr.job.prelude(tr, append([]string{"--url", direct}, flags...))
	tr.awaitGoodbye()
	tr.v.WaitDepth(sourceQueue, tr.count)
	tr.earlier = tr.history()[0].Run
	tr.job.args = slices.Concat(tr.job.args, []string{tr.earlier, "--url", wired}, flags)
}

// idOf is the nth letter's id in the source.
func (tr *trial) idOf(n int) string {
	if tr.ids != nil {
		return tr.ids[n]
	}
	return idOf(n)
}
