NASTY = '<img src=x onerror="alert(1)">/#? 入口'
