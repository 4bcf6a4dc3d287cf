package tui

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/redrive"
)

// planExport opens the plan to write letters from the snapshot. It does not read the queue again.
func planExport(from selector) {
	sel := from.selection()
	s, path := &runPage{sel: sel, verb: "export"}, fileName(sel.at.Name+sel.a.now().Format("-20060102-150405.jsonl"))
	s.options = []option{s.setting("file", "", func() string { return path }, func(text string) error {
		path = text
		return nil
	})}
	s.prepare = func() func(context.Context) (plan, error) {
		path, base, all := path, sel.req, sel.letters
		return func(context.Context) (plan, error) {
			path, err := newPath(path)
			if err != nil {
				return plan{}, err
			}
			req := sel.request(base, all)
			if req.Filter == nil && req.Limit == 0 {
				for _, l := range sel.chosen {
					req.IDs = append(req.IDs, l.ID)
				}
			}
			return exportPlan(sel, req, path), nil
		}
	}
	s.begin()
}

func exportPlan(sel selection, req inspect.Request, path string) plan {
	messages := human.Plural(len(sel.chosen), "message")
	return plan{
		lines:   []string{"Export " + messages + " from " + req.Queue, "to " + path + ", as JSON Lines that import reads", "they stay in the queue"},
		command: commandLine(slices.Concat([]string{"bolthole", "export"}, sel.client.CommandFlags(), req.Flags(), []string{"--file", path}), req.Queue),
		count:   len(sel.chosen),
		run: func(ctx context.Context, report func(redrive.Progress)) (outcome, error) {
			if _, err := writeNew(path, func(w io.Writer) error { return writeBatches(ctx, w, sel.chosen, report) }); err != nil {
				return outcome{lines: []string{"Nothing was exported"}}, err
			}
			return outcome{lines: []string{fmt.Sprintf("Exported %s to %s", messages, path)}}, nil
		},
	}
}

func writeBatches(ctx context.Context, w io.Writer, letters []*letter.Letter, report func(redrive.Progress)) error {
	progress := redrive.Progress{Total: len(letters)}
	for batch := range slices.Chunk(letters, 200) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := inspect.WriteLetters(w, batch); err != nil {
			return err
		}
		progress.Done += len(batch)
		report(progress)
	}
	return nil
}
