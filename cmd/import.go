package cmd

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/internal/human"
)

// mostPiped bounds input that cannot be read twice, and so is kept in memory.
const mostPiped = 256 << 20

func (a *app) importCommand() *cobra.Command {
	var ch change
	c := &cobra.Command{
		Use:   "import FILE",
		Short: "Publish the messages in an export, a backup or another tool's dump",
		Long: `Publish the messages in an export, a backup, the answer of the management API's
"get messages", or rabtap's JSON. FILE may be - for standard input, or a folder
that rabtap --saveto or rabbitmq-dump-queue wrote. Only exports and backups
record header types; for the others, the plan says what had to be guessed.

The whole file is checked before anything is published. A message sent to its
origin, which is the default, is cleaned as redrive cleans it. To any other
queue it goes as it is, so that a backup is restored whole. --restore takes each
message's queue and vhost from its line, as the backup of several queues needs.`,
		Example: `  bolthole export orders.dlq --id 9f3c2a1b77d0 --file fix.jsonl
  $EDITOR fix.jsonl
  bolthole import fix.jsonl --to-queue orders
  bolthole import ./dump --dry-run`,
		Args: cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			req, err := ch.parse(args[0], a.force)
			if err != nil {
				return err
			}
			in := a.in
			if args[0] == "-" {
				req.Queue = "standard input"
			} else {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				in = file
			}
			if req.File, err = rereadable(in); err != nil {
				return fmt.Errorf("%s: %w", req.Queue, err)
			}
			return a.change(c.Context(), &ch, req)
		},
	}
	ch.register(c, false)
	ch.registerSending()
	ch.flags.BoolVar(&ch.req.Restore, "restore", false,
		"put each message back in the queue and the vhost that it was exported or dropped from")
	return c
}

func rereadable(in io.Reader) (io.ReadSeeker, error) {
	if file, ok := in.(*os.File); ok {
		if info, err := file.Stat(); err == nil && (info.Mode().IsRegular() || info.IsDir()) {
			return file, nil
		}
	}
	all, err := io.ReadAll(io.LimitReader(in, mostPiped+1))
	if len(all) > mostPiped {
		return nil, fmt.Errorf("more than %s cannot be piped in; save it to a file, and import that",
			human.Bytes(mostPiped))
	}
	return bytes.NewReader(all), err
}
