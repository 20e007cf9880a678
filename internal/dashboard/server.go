package dashboard

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// Serve starts a site on a TCP address, which decides o.Loopback. stop drops all requests.
func Serve(address string, o Options, log *slog.Logger) (site *Site, stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, nil, err
	}
	o.Loopback = listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	site = New(o)
	server := &http.Server{Handler: site, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn)}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("HTTP has stopped", "cause", err)
		}
	}()
	log.Info("serving HTTP", "url", "http://"+listener.Addr().String())
	if o.Page && !o.Loopback {
		log.Warn("the dashboard asks for no login, and shows results and rejects to all who can reach it")
	}
	return site, func() {
		_ = server.Close() // the process is ending
		<-done
		site.close()
	}, nil
}
