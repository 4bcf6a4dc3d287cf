//go:build !unix

package cmd

import "os"

func notifyEndOfOutage(chan<- os.Signal) (hint string) { return "" }
