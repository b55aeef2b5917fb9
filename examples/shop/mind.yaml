mind: shop
responsibilities:
  - name: keep-the-shop-up
    when: {subject: shop, predicate: "alert:ShopDown"}
    runbook:
      - capability: service.restart
        parameters: {service: "${subject}"}
