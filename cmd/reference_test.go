package cmd

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

//go:generate env BOLTHOLE_TEST_WRITE_REFERENCE=1 go test -count=1 -run TestCommandReferenceIsCurrent .

func TestCommandReferenceIsCurrent(t *testing.T) {
	const path = "../docs/commands.md"
	want := commandReference(new(app).rootCommand())
	if os.Getenv("BOLTHOLE_TEST_WRITE_REFERENCE") != "" {
		brokertest.Must(t, os.WriteFile(path, []byte(want), 0o644))
	}
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("docs/commands.md differs from the commands' help (%v); run: go generate ./cmd", err)
	}
}

func commandReference(root *cobra.Command) string {
	root.InitDefaultCompletionCmd()
	var page strings.Builder
	fmt.Fprintf(&page, "# Commands\n\n<!-- Written by `go generate ./cmd` from the commands' help. -->\n\n%s\n\n",
		root.Long)
	page.WriteString("| Command | What it does |\n|---|---|\n")
	commands := referenceCommands(root)
	for _, c := range commands {
		fmt.Fprintf(&page, "| [%s](#%s) | %s |\n", referenceTitle(c), strings.ReplaceAll(referenceTitle(c), " ", "-"),
			tableCell.Replace(c.Short))
	}
	page.WriteString("\n## Global flags\n" + flagTable(root.PersistentFlags()))
	for _, c := range commands {
		// The help is laid out for a terminal, so it stays as it is.
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s\n\n%s\n```\n", referenceTitle(c), c.UseLine(),
			strings.TrimSpace(cmp.Or(c.Long, c.Short+".")))
		page.WriteString(flagTable(c.LocalFlags()))
		if c.Example != "" {
			fmt.Fprintf(&page, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+c.Example, "\n  ", "\n"))
		}
	}
	return page.String()
}

func referenceCommands(parent *cobra.Command) (all []*cobra.Command) {
	for _, c := range parent.Commands() {
		switch {
		case c.Name() == "completion": // each shell's own help says how to install its script
			all = append(all, c)
		case c.IsAvailableCommand():
			all = append(append(all, c), referenceCommands(c)...)
		}
	}
	return all
}

func referenceTitle(c *cobra.Command) string { return strings.TrimPrefix(c.CommandPath(), "bolthole ") }

var tableCell = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "\n", " ")

func flagTable(flags *pflag.FlagSet) string {
	if !flags.HasAvailableFlags() {
		return ""
	}
	rows := "\n| Flag | Default | Meaning |\n|---|---|---|\n"
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, meaning := pflag.UnquoteUsage(f)
		name, preset := strings.TrimSpace("--"+f.Name+" "+value), "`"+f.DefValue+"`"
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
			preset = ""
		}
		rows += fmt.Sprintf("| `%s` | %s | %s |\n", strings.ReplaceAll(name, "|", `\|`), preset,
			tableCell.Replace(meaning))
	})
	return rows
}
