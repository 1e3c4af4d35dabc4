package main

import "log"

func writeGoLog(f *fixture) {
	for _, flags := range []int{log.LstdFlags, log.LstdFlags | log.Lmicroseconds | log.Lshortfile} {
		logger := log.New(f, "", flags|log.LUTC)
		for _, message := range []string{"http: TLS handshake error from 10.0.0.9:4242: EOF", "first line\nsecond line"} {
			logger.Print(message)
			f.expect(entry{Message: message})
		}
	}
}
