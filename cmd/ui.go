package cmd

import "github.com/spf13/cobra"

func (a *app) runUI(c *cobra.Command, _ []string) error { return c.Help() }
