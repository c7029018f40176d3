# Usage in a custom_target: [embed, '@OUTPUT@', 'c_symbol', '@INPUT@']
embed = executable('embed', 'embed.c', native: true)
