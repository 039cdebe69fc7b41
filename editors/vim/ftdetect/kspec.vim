autocmd BufNewFile,BufRead *.kspec set filetype=kspec
