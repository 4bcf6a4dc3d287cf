package cmd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// extraFormats is the annotation in which a command lists, with spaces between,
// the -o values it has beyond text and json.
const extraFormats = "formats"

func (a *app) checkOutput(c *cobra.Command) error {
	formats := append([]string{"text", "json"}, strings.Fields(c.Annotations[extraFormats])...)
	if !slices.Contains(formats, a.output) {
		return problem.New(problem.Usage, "%s has no output format %q", c.CommandPath(), a.output).
			Then("Use one of: %s", strings.Join(formats, ", "))
	}
	return nil
}

func (a *app) wantsJSON() bool { return a.output == "json" }

// versioned is embedded first in every JSON result; its zero value reads "version": 1.
type versioned struct {
	Version jsonVersion `json:"version"`
}

type jsonVersion struct{}

func (jsonVersion) MarshalJSON() ([]byte, error) { return []byte("1"), nil }

func (a *app) printJSON(result any) error {
	var doc bytes.Buffer
	enc := json.NewEncoder(&doc)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(result); err != nil {
		return err
	}
	_, err := a.out.Write(safe.JSON(doc.Bytes()))
	return err
}

// warn tells the user something on stderr, where it cannot spoil the data.
func (a *app) warn(format string, args ...any) {
	fmt.Fprintln(a.err, "warning:", safe.Block(fmt.Sprintf(format, args...)))
}

// isTerminal reports whether a stream is one that a person is looking at or typing into.
func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// table lines up rows of text. A title that starts with ">" aligns its column right.
type table struct {
	right []bool
	rows  [][]string
}

func newTable(titles ...string) *table {
	t := &table{rows: [][]string{nil}}
	for _, title := range titles {
		title, right := strings.CutPrefix(title, ">")
		t.right, t.rows[0] = append(t.right, right), append(t.rows[0], title)
	}
	return t
}

// add takes one cell for each column, as the broker wrote it.
func (t *table) add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = safe.Line(cell)
	}
	t.rows = append(t.rows, row)
}

func (t *table) print(w io.Writer) error {
	widths := make([]int, len(t.right))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	var text strings.Builder
	for _, row := range t.rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			pad := strings.Repeat(" ", widths[i]-ansi.StringWidth(cell))
			cells[i] = cell + pad
			if t.right[i] {
				cells[i] = pad + cell
			}
		}
		text.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
