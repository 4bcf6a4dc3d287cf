package plan

import (
	"context"
	"fmt"
	"io"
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
	s, path := &Page{sel: sel, verb: "export"},
		shell.FileName(sel.At.Name+sel.UI.Now().Format("-20060102-150405.jsonl"))
	s.options = []option{s.setting("file", "", func() string { return path }, func(text string) error {
		path = text
		return nil
	})}
	s.Prepare = func() func(context.Context) (Proposal, error) {
		path, base, all := path, sel.Req, sel.Letters
		return func(context.Context) (Proposal, error) {
			path, err := shell.NewPath(path)
			if err != nil {
				return Proposal{}, err
			}
			req := sel.Request(base, all)
			if req.Filter == nil && req.Limit == 0 {
				for _, l := range sel.Chosen {
					req.IDs = append(req.IDs, l.ID)
				}
			}
			return exportPlan(sel, req, path), nil
		}
	}
	s.begin()
}

func exportPlan(sel letters.Selection, req inspect.Request, path string) Proposal {
	messages := human.Plural(len(sel.Chosen), "message")
	return Proposal{
		Lines: []string{
			"Export " + messages + " from " + req.Queue, "to " + path + ", as JSON Lines that import reads",
			"they stay in the queue",
		},
		Command: shell.CommandLine(slices.Concat([]string{"bolthole", "export"}, sel.Client.CommandFlags(), req.Flags(),
			[]string{"--file", path}), req.Queue),
		Count: len(sel.Chosen),
		Run: func(ctx context.Context, report func(redrive.Progress)) (Outcome, error) {
			if _, err := shell.WriteNew(path,
				func(w io.Writer) error { return writeBatches(ctx, w, sel.Chosen, report) }); err != nil {
				return Outcome{Lines: []string{"Nothing was exported"}}, err
			}
			return Outcome{Lines: []string{fmt.Sprintf("Exported %s to %s", messages, path)}}, nil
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
