package cmd

import (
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
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
)

type exportOptions struct {
	selection
	file string
}

func (a *app) exportCommand() *cobra.Command {
	var opts exportOptions
	c := &cobra.Command{
		Use:   "export QUEUE",
		Short: "Write messages as lossless JSON Lines, and leave them in their queue",
		Long: `Write messages as JSON Lines that keep every header type and binary body, and
leave them in their queue. jq reads the file, and import publishes it.

` + filterHelp,
		Example: `  bolthole export orders.dlq --file orders.jsonl
  bolthole export orders.dlq --filter 'reason == "rejected"' | jq -r .body`,
		Args: cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error { return a.export(c.Context(), args[0], opts) },
	}
	opts.register(c, 0, true)
	c.Flags().StringVar(&opts.file, "file", "",
		"write to `FILE`, which only its owner can read, not to standard output; it replaces an earlier one")
	return c
}

type exportResult struct {
	view.Versioned
	File     string         `json:"file"`
	Replaced bool           `json:"replaced"`
	Scanned  int            `json:"scanned"`
	Matched  int            `json:"matched"`
	Complete bool           `json:"complete"`
	Offset   opt.Opt[int64] `json:"offset"`
	Warnings []string       `json:"warnings"`
	Effects  effect.List    `json:"effects"`
}

func (a *app) export(ctx context.Context, queue string, opts exportOptions) error {
	req, err := opts.parse(queue, a.force)
	if err != nil {
		return err
	}
	if opts.flags.Changed("file") && opts.file == "" {
		return problem.New(problem.Usage, "--file is empty").Then("Leave it out to write to standard output.")
	}
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	status := a.newStatus()
	req.Progress, req.Notice = status.scanning, status.notice
	var snapshot *inspect.Snapshot
	write := func(w io.Writer) error {
		return a.offeringLift(ctx, &req, func() (err error) {
			defer status.clear()
			snapshot, err = inspect.Export(ctx, client, req, w)
			return err
		})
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
			Offset: snapshot.Offset, Replaced: replaced,
			Warnings: append([]string{}, snapshot.Warnings...), Effects: append(effect.List{}, snapshot.Did...),
		})
	default:
		fmt.Fprintf(a.err, "Exported %s; %s keeps them.\n", human.Plural(snapshot.Matched, "message"), safe.Line(queue))
		if at := snapshot.Offset; at.Known {
			fmt.Fprintf(a.err, "Reached offset %d. To go on from there: --from %d\n", at.Value, at.Value+1)
		}
	}
	return a.scanEnd(snapshot, err)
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
