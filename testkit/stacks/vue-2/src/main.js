import Vue from "vue";
import Shop from "./Shop.vue";

new Vue({ render: (h) => h(Shop) }).$mount("#app");
