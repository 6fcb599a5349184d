# Keeps Spring out of the demo's output, and serves the ring page.
spring:
  main.banner-mode: "off"
  web.resources.static-locations: classpath:/ring-page/

logging:
  level.root: error
  pattern.console: "%m%n"

server.shutdown: immediate
