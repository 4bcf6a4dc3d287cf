package plan

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/redrive"
	"github.com/bolthole-dev/bolthole/tui/internal/letters"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// Export opens the plan to write letters from the snapshot. It does not read the queue again.
func Export(from letters.Selector) {
	sel := from.Selection()
	s, path := newPage(sel, "export"), shell.FileName(sel.Name+sel.UI.Now().Format("-20060102-150405.jsonl"))
	s.options = []option{s.setting("file", "", func() string { return path }, func(text string) error {
		path = text
		return nil
	})}
	s.Prepare = func() Planner {
		path := path
		return func(ctx context.Context, report func(redrive.Progress)) (Proposal, error) {
			path, err := shell.NewPath(path)
			if err != nil {
				return Proposal{}, err
			}
			return s.source.exportPlan(ctx, path, report)
		}
	}
	s.begin()
}

func (s *source) exportPlan(ctx context.Context, path string, report func(redrive.Progress)) (Proposal, error) {
	facts, err := s.examine(ctx, report)
	if err != nil {
		return Proposal{}, err
	}
	command, err := s.exportCommand(ctx, facts.Request, path)
	messages, from := human.Plural(len(s.sel.Chosen), "message"), "the dead-letter queues"
	if len(facts.Queues) == 1 {
		from = facts.Queues[0].Name
	}
	return Proposal{
		Lines: []string{
			"Export " + messages + " from " + from, "to " + path + ", as JSON Lines that import reads",
			"they stay in the queue",
		},
		Command: command, Count: len(s.sel.Chosen),
		Run: func(ctx context.Context, report func(redrive.Progress)) (Outcome, error) {
			_, err := shell.WriteNew(path, func(w io.Writer) error { return writeBatches(w, s.letters(ctx, report)) })
			if err != nil {
				return Outcome{Lines: []string{"Nothing was exported"}}, err
			}
			return Outcome{Lines: []string{fmt.Sprintf("Exported %s to %s", messages, path)}}, nil
		},
	}, err
}

// exportCommand is "" where it would take more ids than a shell passes on.
func (s *source) exportCommand(ctx context.Context, req inspect.Request, path string) (string, error) {
	const mostIDs = 5000
	if req.Filter == nil && req.Limit == 0 {
		if len(s.sel.Chosen) > mostIDs {
			return "", nil
		}
		for l, err := range s.sel.Letters(ctx) {
			if err != nil {
				return "", err
			}
			req.IDs = append(req.IDs, l.ID)
		}
	}
	words, scope := []string{"bolthole", "export"}, s.sel.Scope
	if scope.Dead {
		words = append(words, "--dead")
	}
	if scope.AllVhosts {
		words = append(words, "--all-vhosts")
	}
	return shell.CommandLine(slices.Concat(words, s.sel.Client.CommandFlags(), req.Flags(), []string{"--file", path}),
		scope.Queues...), nil
}

func writeBatches(w io.Writer, letters iter.Seq2[*letter.Letter, error]) error {
	const batchBytes = 256 << 10
	var batch []*letter.Letter
	var bytes int64
	for l, err := range letters {
		if err != nil {
			return err
		}
		batch, bytes = append(batch, l), bytes+l.Message.Size()
		if bytes >= batchBytes {
			if err := inspect.WriteLetters(w, batch); err != nil {
				return err
			}
			batch, bytes = nil, 0
		}
	}
	return inspect.WriteLetters(w, batch)
}
