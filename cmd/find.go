package cmd

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
)

type findOptions struct {
	selection
	full bool
}

func (a *app) findCommand() *cobra.Command {
	var opts findOptions
	c := &cobra.Command{
		Use:   "find TEXT [QUEUE...]",
		Short: "Look for a text in every dead-letter queue",
		Long: `Look for a text, in any case, in the ids, properties, headers and decoded bodies
of every dead-letter queue, or of the queues that are named. Each message that
has it is shown with the fields that do. Messages stay in their queues.

Whatever could not be searched is named, and makes the exit code 3. To act on
what was found, give another command --filter 'mentions("TEXT")'.`,
		Example: `  bolthole find 48013
  bolthole find ann@example.com --all-vhosts --since 2d
  bolthole find 48013 orders.dlq orders.retry --full`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error { return a.find(c.Context(), args[0], args[1:], opts) },
	}
	opts.register(c, peekLimit, true)
	opts.registerScope(c, true)
	c.Flags().BoolVar(&opts.full, "full", false, "show each message's history, headers and body")
	return c
}

func (a *app) find(ctx context.Context, text string, queues []string, opts findOptions) error {
	if strings.TrimSpace(text) == "" {
		return problem.New(problem.Usage, "the text to look for is empty")
	}
	client, scope, req, err := a.connectToRead(ctx, &opts.selection, queues)
	if err != nil {
		return err
	}
	var misses letter.Misses
	search := letter.NewSearch(text)
	req.Filter = search.Among(req.Filter, &misses)

	list := newListing(ctx, client)
	defer list.kept.Close()
	list.hits = func(l *letter.Letter) []letter.Hit {
		hits, _ := search.Hits(l) // If the body fails, the text is in another field.
		return hits
	}
	table := newLongTable(list.kept, "VHOST", "QUEUE", "ID", ">AGE", "FIELD", "TEXT")
	var last view.Message
	snapshot, err := a.readEach(ctx, client, scope, req, func(l *letter.Letter) error {
		last.ID, last.Queue, last.Vhost = l.ID, l.Queue, l.Vhost
		switch {
		case a.wantsJSON():
			return list.addAsJSON(l)
		case opts.full:
			return list.addInFull(l, scope)
		}
		return list.counted(table.add(hitRows(l, scope, list.hits(l))...))
	})
	if snapshot == nil {
		return err
	}
	if misses.Undecoded > 0 {
		snapshot.Complete, snapshot.Cut = false, true
	}
	result := view.FindOf(text, view.PeekOf(scope, snapshot.Report, snapshot.Queues, err), misses)
	printed := buffered(ctx, a.out, func(w io.Writer) error {
		switch {
		case a.wantsJSON():
			return list.printJSON(w, result, nil)
		case list.count == 0:
			return nil
		case opts.full:
			return list.copyTo(w)
		}
		return table.print(w, "")
	})
	if err == nil && printed == nil {
		fmt.Fprintln(a.err, safe.Block(findSummary(result, snapshot, scope, req)))
		if list.count > 0 && !opts.full && !a.wantsJSON() {
			words := append([]string{"bolthole", "peek", "--id", last.ID}, client.InVhost(last.Vhost).CommandFlags()...)
			fmt.Fprintln(a.err, "To see one:", safe.Command(withArgument(words, last.Queue)...))
		}
	}
	if err == nil {
		err = printed
	}
	return a.scanEnd(snapshot, err)
}

// withArgument puts an argument after a command's name or, if it would pass for a flag there, after its flags.
func withArgument(command []string, argument string) []string {
	if strings.HasPrefix(argument, "-") {
		return append(command, "--", argument)
	}
	return append([]string{command[0], command[1], argument}, command[2:]...)
}

// hitRows gives each field that has the text a row, and the first of them to the letter.
func hitRows(l *letter.Letter, scope inspect.Scope, hits []letter.Hit) (rows [][]string) {
	head := []string{view.If(scope.AllVhosts, l.Vhost), l.Queue, l.ID, ago(view.AgeFrom(l))}
	for _, hit := range hits {
		rows = append(rows, append(head, excerpt(hit.Field, 60), excerpt(hit.Excerpt, 120)))
		head = make([]string, len(head))
	}
	return rows
}

func findSummary(f view.Find, s *inspect.Snapshot, scope inspect.Scope, req inspect.Request) string {
	searched := human.Plural(s.Scanned, "message") + " in " + queuesRead(s, view.If(scope.Dead, "dead-letter ")+"queue")
	lines := []string{fmt.Sprintf("Found in %s of %s.", human.Count(s.Matched), searched)}
	if s.Matched == 0 {
		lines[0] = "Not found among " + searched + "."
	}
	if s.Matched == req.Limit && !s.Complete {
		lines = append(lines, "There may be more; --limit looks further.")
	} else if len(f.NotSearched) > 0 {
		lines = append(append(lines, "Not searched:"), "  "+strings.Join(f.NotSearched, "\n  "))
	}
	if s.Matched == 0 && scope.Dead {
		lines = append(lines, "Work queues and retry lanes are searched only if they are named"+
			view.If(!scope.AllVhosts, ", and other vhosts with -A")+".")
	}
	return strings.Join(lines, "\n")
}
