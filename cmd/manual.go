//go:build manual

package cmd

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"
)

// addManualCommand is behind a build tag, which keeps its Markdown parser out of the shipped binary.
func addManualCommand(root *cobra.Command) {
	root.AddCommand(&cobra.Command{
		Use:    "manual DIR",
		Short:  "Write the man pages and completion scripts for a release",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return writeManual(root, args[0]) },
	})
}

func writeManual(root *cobra.Command, dir string) error {
	man, completions := filepath.Join(dir, "man"), filepath.Join(dir, "completions")
	root.DisableAutoGenTag = true
	nameFlagValues(root)
	return errors.Join(
		os.RemoveAll(man), // pages of commands that are gone
		os.MkdirAll(man, 0o755),
		os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Source: "bolthole", Manual: "bolthole manual"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "bolthole.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_bolthole")),
		root.GenFishCompletionFile(filepath.Join(completions, "bolthole.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "bolthole.ps1")),
	)
}

// nameFlagValues makes a man page read "--rate=N". Cobra puts the default there.
func nameFlagValues(c *cobra.Command) {
	c.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if name, _ := pflag.UnquoteUsage(flag); name != "" {
			if !slices.Contains([]string{"", "0", "0s", "[]"}, flag.DefValue) {
				flag.Usage += " (default " + flag.DefValue + ")"
			}
			flag.DefValue = name
		}
	})
	for _, sub := range c.Commands() {
		nameFlagValues(sub)
	}
}
