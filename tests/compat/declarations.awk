# What generated headers declare, one thing a line: constants, dtypes, structs and functions.
/^typedef struct/ { in_struct = 1 }
in_struct && !/^ *(\/\*|\* )/ { sub(/^ +/, " "); printf "%s%s", $0, /^}/ ? "\n" : ""; in_struct = !/^}/ }
/^(kg_status|size_t) / || (/^#define/ && !/KGEN_MODULE/)
