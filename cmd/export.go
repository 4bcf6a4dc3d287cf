package cmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/spool"
	"github.com/bolthole-dev/bolthole/internal/view"
)

type exportOptions struct {
	selection
	file string
}

func (a *app) exportCommand() *cobra.Command {
	var opts exportOptions
	c := &cobra.Command{
		Use:   "export QUEUE...",
		Short: "Write messages as lossless JSON Lines, and leave them in their queue",
		Long: `Write messages as JSON Lines that keep every header type and binary body, and
leave them in their queue. jq reads the file, and import publishes it.

` + scopeHelp + `

Messages never wait for a slow pipe: its output waits in a temporary file. With
no folder for that, export stops at 64 MiB and the exit code is 3.

` + filterHelp,
		Example: `  bolthole export orders.dlq --file orders.jsonl
  bolthole export --dead --since 2h --file incident.jsonl
  bolthole export orders.dlq --filter 'reason == "rejected"' | jq -r .body`,
		RunE: func(c *cobra.Command, args []string) error { return a.export(c.Context(), args, opts) },
	}
	opts.register(c, 0, true)
	opts.registerScope(c, false)
	c.Flags().StringVar(&opts.file, "file", "",
		"write to `FILE`, which only its owner can read, not to standard output; it replaces an earlier one")
	return c
}

type exportResult struct {
	view.Versioned
	File     string          `json:"file"`
	Replaced bool            `json:"replaced"`
	Scanned  int             `json:"scanned"`
	Matched  int             `json:"matched"`
	Complete bool            `json:"complete"`
	Offset   opt.Opt[int64]  `json:"offset"`
	Warnings []string        `json:"warnings"`
	Effects  effect.List     `json:"effects"`
	Undated  int             `json:"undated"`
	Queues   []scan.Coverage `json:"queues"`
}

func (a *app) export(ctx context.Context, queues []string, opts exportOptions) error {
	if opts.flags.Changed("file") && opts.file == "" {
		return problem.New(problem.Usage, "--file is empty").Then("Leave it out to write to standard output.")
	}
	client, scope, req, err := a.connectToRead(ctx, &opts.selection, queues)
	if err != nil {
		return err
	}
	var snapshot *inspect.Snapshot
	write := func(w io.Writer) (err error) {
		lines := &exportLines{
			out: bufio.NewWriterSize(w, 64<<10), waiting: spool.NewBuffer(ctx, client),
			mayStall: !isRegularFile(w), withVhost: scope.AllVhosts,
		}
		defer lines.waiting.Close()
		snapshot, err = a.readEach(ctx, client, scope, req, func(l *letter.Letter) error { return lines.add(ctx, l) })
		if err == nil {
			err = lines.release(ctx)
		}
		return cmp.Or(err, lines.out.Flush())
	}
	toFile := opts.file != "" && opts.file != "-"
	replaced := false
	if toFile {
		replaced, err = replaceFile(opts.file, write)
	} else {
		err = write(a.out)
	}
	if replaced {
		snapshot.Warnings = append(snapshot.Warnings, opts.file+" was already there, and has been replaced")
	}
	switch {
	case err != nil:
	case toFile && a.wantsJSON():
		err = a.printJSON(exportResult{
			File: opts.file, Scanned: snapshot.Scanned, Matched: snapshot.Matched, Complete: snapshot.Complete,
			Offset: snapshot.Offset, Replaced: replaced, Undated: snapshot.Undated, Queues: snapshot.Queues,
			Warnings: append([]string{}, snapshot.Warnings...), Effects: append(effect.List{}, snapshot.Did...),
		})
	case scope.Several():
		fmt.Fprintf(a.err, "Exported %s from %s, where they stay.\n",
			human.Plural(snapshot.Matched, "message"), queuesRead(snapshot, "queue"))
	default:
		fmt.Fprintf(a.err, "Exported %s; %s keeps them.\n",
			human.Plural(snapshot.Matched, "message"), safe.Line(queues[0]))
		if at := snapshot.Offset; at.Known {
			fmt.Fprintf(a.err, "Reached offset %d. To go on from there: --from %d\n", at.Value, at.Value+1)
		}
	}
	return a.scanEnd(snapshot, err)
}

// exportLines writes letters without making the broker wait for their reader.
type exportLines struct {
	out       *bufio.Writer
	waiting   *spool.Buffer
	mayStall  bool // out is a pipe or a terminal
	withVhost bool
}

func (e *exportLines) add(ctx context.Context, l *letter.Letter) error {
	write := func(w io.Writer) error {
		lines := message.NewWriter(w)
		lines.Queue, lines.Vhost = l.Queue, view.If(e.withVhost, l.Vhost)
		return lines.WriteWithID(l.ID, l.Message)
	}
	if fromStream := l.Offset.Known; e.mayStall && !fromStream { // Reading a stream holds nothing.
		return e.waiting.Add(write)
	}
	if err := e.release(ctx); err != nil {
		return err
	}
	return write(e.out)
}

// release writes the lines that were waiting. No message may be held.
func (e *exportLines) release(ctx context.Context) error {
	lines := e.waiting.Reader()
	if lines.Size() == 0 {
		return nil
	}
	defer e.waiting.Close()
	_, err := io.Copy(interruptible{ctx, e.out}, lines)
	return err
}

func isRegularFile(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// replaceFile leaves an earlier file of that name as it was unless write succeeds, and reports whether there was one.
func replaceFile(name string, write func(io.Writer) error) (replaced bool, err error) {
	if real, err := filepath.EvalSymlinks(name); err == nil {
		name = real
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() { // a device or a pipe
		file, err := os.OpenFile(name, os.O_WRONLY, 0)
		if err != nil {
			return false, err
		}
		return false, errors.Join(write(file), file.Close())
	}
	file, err := os.CreateTemp(filepath.Dir(name), ".export-*")
	if err != nil {
		return false, fmt.Errorf("cannot write %s: %w", name, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return false, err
	}
	_, absent := os.Lstat(name)
	err = os.Rename(file.Name(), name)
	return err == nil && absent == nil, err
}
