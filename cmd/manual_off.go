//go:build !manual

package cmd

import "github.com/spf13/cobra"

func addManualCommand(*cobra.Command) {}
