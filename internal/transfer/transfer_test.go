package transfer_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/state"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// returned is a message that is back in its queue, so that its ack never gets a receipt.
type returned struct{}

func (returned) Ack(string, hold.Receipt) {}

func TestAfterTheSourceFailsOnlyWhatHasACopyIsInDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		copy *message.Message
		want []string
	}{
		"a drop, whose copy is the backup": {nil, []string{"a", "b"}},
		"a redrive that is not published":  {&message.Message{}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(state.Env, t.TempDir())
			tr := transfer.New(transfer.Options{
				Run:       journal.Start{Run: state.NewID(), Source: "dlq"},
				SourceErr: func() error { return errors.New("the connection is lost") },
			})
			if err := tr.Begin(); err != nil {
				t.Fatal(err)
			}
			defer tr.Finish(journal.End{})
			_, _ = tr.Send(t.Context(), []*transfer.Move{
				{ID: "a", Copy: c.copy, Backup: &message.Message{}, Original: returned{}},
				{ID: "b", Copy: c.copy, Backup: &message.Message{}, Original: returned{}},
			})
			if saved, err := os.ReadFile(tr.BackupPath()); err != nil || strings.Count(string(saved), "\n") != 2 {
				t.Fatalf("the backup holds %q: %v", saved, err)
			}
			if moved, doubts := tr.Tally(transfer.NoLoss); moved != 0 || !slices.Equal(doubts, c.want) {
				t.Errorf("%d moved and %v are in doubt, want 0 and %v", moved, doubts, c.want)
			}
		})
	}
}
