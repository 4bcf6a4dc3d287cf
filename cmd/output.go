package cmd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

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

func (a *app) warnEach(warnings []string) {
	for _, warning := range warnings {
		a.warn("%s", warning)
	}
}

// terminalSize has no bounds for a file or a pipe, or a terminal that reports none.
func terminalSize(stream io.Writer) (width, height int) {
	if f, ok := stream.(*os.File); ok {
		if width, height, err := term.GetSize(int(f.Fd())); err == nil && width > 0 && height > 0 {
			return width, height
		}
	}
	return math.MaxInt32, math.MaxInt32
}

// isTerminal reports whether a stream is one that a person is looking at or typing into.
func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
