ansible_gcloud_project: shop-stage
