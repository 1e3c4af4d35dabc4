package main

import (
	"errors"
	"os"
	"os/exec"
)

const crashMode = "crash"

// writePanic crashes a copy of this program, since only the runtime prints a real dump.
func writePanic(f *fixture) {
	self, err := os.Executable()
	check(err)
	child := exec.Command(self, crashMode)
	child.Env = []string{"GOTRACEBACK=all"}
	child.Stderr = f
	if child.Run() == nil {
		check(errors.New("the crash mode did not crash"))
	}
	message := "panic: runtime error: invalid memory address or nil pointer dereference"
	f.expect(entry{Message: message, Stack: true})
}

func crash() {
	done := make(chan string)
	go func() { done <- new(service).Owner.Name }()
	<-done
}
