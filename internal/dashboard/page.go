package dashboard

import (
	"embed"
	"io/fs"
	"net/http"
)

// page/uplot has three files of the npm package uplot 1.6.32, unchanged.
//
//go:embed page
var files embed.FS

// policy lets the browser load only what is served here, and take no string for markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func (s *Site) page() http.Handler {
	static, _ := fs.Sub(files, "page") // the name is valid
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(static))
	routes.HandleFunc("GET /view", s.serveView)
	routes.HandleFunc("GET /live", servePanel(s, livePanel))
	routes.HandleFunc("GET /batch", servePanel(s, batchPanel))
	routes.HandleFunc("GET /batches", servePanel(s, batchesPanel))
	routes.HandleFunc("GET /rejects", servePanel(s, rejectsPanel))
	routes.HandleFunc("GET /download", s.serveDownload)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		routes.ServeHTTP(w, r)
	})
}
