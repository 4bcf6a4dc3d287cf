package cmd

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/internal/view"
)

// release is set by the linker in a release build.
var release string

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this binary",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			built := struct {
				view.Versioned
				Release  string `json:"release"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{Release: releaseName(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
			if a.wantsJSON() {
				return a.printJSON(built)
			}
			_, err := fmt.Fprintf(a.out, "bolthole %s %s %s\n", built.Release, built.Go, built.Platform)
			return err
		},
	}
}

// releaseName falls back on what the Go tool recorded, which names the commit.
func releaseName() string {
	recorded := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
	}
	return cmp.Or(release, recorded, "(devel)")
}
